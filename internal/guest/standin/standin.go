// Package standin is boxenv when a box starts it in the place of a program that has a rule, such as npm. It decides
// whether the call needs an inner box, and makes that box's namespaces; package inner does the rest.
//
// It defends the boundary of the inner box for what a process inherits: its variables and its descriptors.
//
// A box reaches a stand-in in one of three ways: boxenv is mounted over the program's own path, a link to boxenv comes
// first on PATH, or the program's launcher takes a link to boxenv for its interpreter.
package standin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/guest"
	"boxenv/internal/guest/inner"
	"boxenv/internal/plan/innerbox"
)

// withinVar lists the programs whose inner boxes a process is in. If it gets lost, that only costs one more box.
const withinVar = "BOXENV_INNER"

// errNoStandIn reports that boxenv was started as itself.
var errNoStandIn = errors.New("boxenv stands in for no program")

// This takes over here and not in main, so that a program does not wait for the rest of boxenv to be initialised.
func init() {
	name := filepath.Base(os.Args[0])

	status, err := standIn(name)
	if errors.Is(err, errNoStandIn) {
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "boxenv: cannot run %s: %v\n", name, err)
	}
	os.Exit(status)
}

// standIn runs the program for which this process was started, under the given name. It returns the exit status.
func standIn(name string) (int, error) {
	rules, err := inner.LoadRules()
	if errors.Is(err, inner.ErrNoRules) {
		return 0, errNoStandIn
	}
	if err != nil {
		return guest.StatusRefused, err
	}

	// A program whose path is unknown matches neither of the next two tests.
	self, _ := os.Executable()
	if mounted, ok := rules.StandIns[self]; ok {
		return run(rules, call{program: rules.Programs[mounted.Program], path: self, args: os.Args, asked: os.Args[1:]})
	}

	program := rules.Programs[name]
	if self != rules.Self || program == nil {
		return 0, errNoStandIn
	}
	if filepath.Dir(os.Args[0]) == innerbox.Interpreters && len(os.Args) > 1 {
		// The launcher's own interpreter is the one that it meant to start. The first argument is the script.
		return runFromPath(rules, program, parentsProgram(), os.Args[2:])
	}
	return runFromPath(rules, program, name, os.Args[1:])
}

// parentsProgram returns the name under which this process's parent was started. If that cannot be read, the result
// is empty, and is then reported as a program that is not found.
func parentsProgram() string {
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", os.Getppid()))
	name, _, _ := strings.Cut(string(commandLine), "\x00")
	return name
}

// call is one use of a program that has a rule.
type call struct {
	program *innerbox.Program
	// path and args are the file to start, and its arguments from its name on.
	path string
	args []string
	// asked lists the arguments that the user gave to the program, which decide whether the rule applies.
	asked []string
}

// runFromPath runs the file that PATH has under a name, with this process's arguments.
//
// It takes the folder of boxenv's links off PATH for good. Otherwise a version manager's own stand-in and boxenv's
// could call each other without end.
func runFromPath(rules innerbox.Rules, program *innerbox.Program, name string, asked []string) (int, error) {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return dir == innerbox.ByName
	})
	// Setenv refuses only a zero byte, which a value from the environment cannot contain.
	_ = os.Setenv("PATH", strings.Join(dirs, ":"))

	path, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return guest.StatusNotFound, errors.New("not found in the box")
	}
	args := append([]string{path}, os.Args[1:]...)
	return run(rules, call{program: program, path: path, args: args, asked: asked})
}

// run runs a call in an inner box if it needs one, and otherwise replaces this process with the real program.
func run(rules innerbox.Rules, c call) (int, error) {
	isWithin := slices.Contains(strings.Fields(os.Getenv(withinVar)), c.program.Name)
	if isWithin || !c.program.AppliesTo(c.asked) {
		path, args := inner.RealCommand(rules, c.path, c.args)
		return guest.StatusCannotExecute, become(path, args)
	}

	status, err := runInInnerBox(rules, c)
	if err != nil {
		return status, err
	}

	// Where only some of a program's commands get an inner box, the user may not know why this one has failed.
	failedByItself := status != 0 && status < guest.StatusRefused
	if failedByItself && len(c.program.Commands) > 0 {
		const format = "boxenv: %s ran in an inner box, with fewer keys and hosts (%s); see `boxenv explain`\n"
		fmt.Fprintf(os.Stderr, format, c.program.Name, c.program.Rule)
	}
	return status, nil
}

// become replaces this process with a program. It returns only if that fails.
func become(path string, args []string) error {
	err := syscall.Exec(path, args, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) {
		// The file is a script without a #! line. A shell would hand it to sh, and so does this.
		return syscall.Exec("/bin/sh", append([]string{"sh", path}, args[1:]...), os.Environ())
	}
	return err
}
