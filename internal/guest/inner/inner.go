// Package inner is the first process of an inner box: a box inside a box, for one program and all that it starts.
// Package standin makes the namespaces. This one mounts, has the host serve the network, and starts the program.
//
// It defends the boundary between such a program, as a package manager with its install scripts, and the rest of the
// box: the agent's login, the other keys, and the box's way to call the host.
//
// It imports little, so that Go initialises it early.
package inner

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
	"boxenv/internal/guest/hostcall"
)

// argument makes boxenv the first process of an inner box.
const argument = "__program"

// maxLostNames is how many names the warning about lost files shows.
const maxLostNames = 5

// Start is what the first process of an inner box is told, on its command line.
type Start struct {
	// ControlFD is the inherited descriptor of its control socket.
	ControlFD int
	// Program is the name of the rule to apply.
	Program string
	// Path and Args are the program to run, and its arguments from its name on.
	Path string
	Args []string
}

// CommandLine returns the arguments with which to start boxenv as the first process of an inner box.
func (s Start) CommandLine() []string {
	return slices.Concat([]string{s.Program, argument, strconv.Itoa(s.ControlFD), s.Program, s.Path}, s.Args)
}

// parseStart undoes CommandLine. It reports false for any other command line.
func parseStart(line []string) (Start, bool) {
	if len(line) <= 5 || line[1] != argument {
		return Start{}, false
	}
	controlFD, err := strconv.Atoi(line[2])
	if err != nil {
		return Start{}, false
	}
	return Start{ControlFD: controlFD, Program: line[3], Path: line[4], Args: line[5:]}, true
}

// This takes over here and not in main, so that a program does not wait for the rest of boxenv to be initialised.
func init() {
	start, ok := parseStart(os.Args)
	if !ok || os.Getpid() != 1 {
		return
	}

	status, err := run(start)
	if err != nil {
		fmt.Fprintf(os.Stderr, "boxenv: cannot run %s: %v\n", start.Program, err)
	}
	os.Exit(status)
}

// run makes the inner box, runs the program in it, and returns the status to exit with. This process has
// capabilities in the new namespaces, which the program will not have.
func run(start Start) (int, error) {
	rules, err := LoadRules()
	if err != nil {
		return guest.StatusRefused, err
	}
	program := rules.Programs[start.Program]

	// The confinement belongs to the thread that starts the program.
	runtime.LockOSThread()
	catching := guest.CatchMeanwhile()
	network := setUpNetworkMeanwhile(program.Ports)
	unix.CloseOnExec(start.ControlFD)

	dir, err := unix.Getwd()
	if err != nil {
		return guest.StatusRefused, err
	}

	// The call comes before the mounts, which hide the socket that it uses.
	host, err := hostcall.Begin(hostcall.Call{Kind: hostcall.Program, Subject: []byte(program.Name)})
	if err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot reach this box's boxenv: %w", err)
	}
	defer host.Close()

	if err := mountAll(rules, program); err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot make its inner box: %w", err)
	}
	if err := network.handOver(host); err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot give its inner box a network: %w", err)
	}

	namesBefore := namesIn(rules.Home)
	path, args := RealCommand(rules, start.Path, start.Args)
	job := guest.Job{Program: path, Args: args, Env: os.Environ(), Dir: dir}
	control := os.NewFile(uintptr(start.ControlFD), "control")

	report := guest.Supervise(job, control, <-catching)

	warnOfLostNames(program.Name, rules.Home, namesBefore)
	if report.Problem != "" {
		return report.Status, report
	}
	return report.Status, nil
}

// warnOfLostNames names what the program has created at the top of the home. That folder is the inner box's own.
func warnOfLostNames(program, home string, before []string) {
	var lost []string
	for _, name := range namesIn(home) {
		if !slices.Contains(before, name) && len(lost) < maxLostNames {
			lost = append(lost, name)
		}
	}
	if len(lost) > 0 {
		const format = "boxenv: what %s has made at the top of the home ends with its inner box: %q\n"
		fmt.Fprintf(os.Stderr, format, program, lost)
	}
}

// namesIn lists a folder. One that is missing has no names.
func namesIn(dir string) []string {
	entries, _ := os.ReadDir(dir)

	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
