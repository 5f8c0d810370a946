package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/link"
	"boxenv/internal/home"
	"boxenv/internal/host"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/wall"
	"boxenv/internal/wall/bubblewrap"
)

// This file runs on the machine, outside its box. Its standard streams lead to the user's boxenv.

const (
	// hostArgument makes boxenv serve a run for another machine's boxenv.
	hostArgument = "__host"
	// maxRequest is the greatest length of an encoded request, in bytes.
	maxRequest = 4 << 20
)

// IsHost reports whether boxenv was started by another machine's boxenv.
func IsHost() bool {
	return len(os.Args) == 2 && os.Args[1] == hostArgument
}

// Host serves one run for the boxenv that has started this one, and returns the status to exit with.
func Host() int {
	leaveTerminal()
	fmt.Print(answerLine(answerStarted))

	line, err := link.ReadLine(os.Stdin, maxRequest)
	if err != nil {
		return 0 // The user's boxenv has refused the run, and hung up.
	}

	err = serve(line)
	if err == nil {
		return 0
	}

	fmt.Fprintln(os.Stderr, err)
	if errors.Is(err, errLost) {
		fmt.Print(answerLine(answerLost))
	} else if hinted, ok := errors.AsType[ui.HintedError](err); ok {
		fmt.Fprintln(os.Stderr, hinted.Hint)
	}
	return 1
}

// answerLine starts with a newline, in case a login script has left a line unfinished.
func answerLine(answer string) string {
	return "\n" + answerMark + answer + "\n"
}

// leaveTerminal starts a new session. Under a connect command such as sudo, this process would otherwise share the
// user's terminal with the box. The calls fail where the process leads a session already, as under ssh.
func leaveTerminal() {
	// A group's leader cannot start a session, so it joins its parent's group first.
	if group, err := unix.Getpgid(os.Getppid()); err == nil {
		_ = unix.Setpgid(0, group)
	}
	_, _ = unix.Setsid()
}

// machineRun is one run on the machine.
type machineRun struct {
	request

	// inputs describes the machine, and the project as it is there.
	inputs plan.Inputs
	slot   slot
}

// serve carries out an encoded request.
func serve(encoded string) error {
	var m machineRun
	if err := link.Decode(encoded, &m.request); err != nil {
		return err
	}

	// A connect command such as sudo passes on the signals that were blocked for it, and the command would inherit
	// that from this thread.
	runtime.LockOSThread()
	if err := guest.Mask(unix.SIG_UNBLOCK, terminalSignals...); err != nil {
		return err
	}
	if err := m.prepare(); err != nil {
		return err
	}

	end := link.RemoteEnd{
		Greeting: answerLine(answerReady),
		Trees:    m.Transfer.Trees,
		Journal:  plan.MachineJournal,
		Token:    m.Token,
		Fetch:    m.Fetch,
	}
	if m.Unboxed {
		return m.runUnboxed(end)
	}
	return m.runBoxed(end)
}

// prepare takes a slot for the project's copy, and makes the folders in it.
func (m *machineRun) prepare() error {
	dirs, err := project.UserDirs()
	if err != nil {
		return err
	}
	m.inputs.Host, err = host.This(dirs.State, "/")
	if err != nil {
		return err
	}

	top := filepath.Join(dirs.State, machineFolder)
	m.slot, err = takeSlot(top, m.request)
	if err != nil {
		return err
	}
	prune(top, m.inputs.Host.Self)

	workTree := m.Transfer.Trees[0].Path
	m.inputs.Project = project.Project{Dirs: dirs, Root: workTree}.WithHome(m.slot.dirOf(plan.HomeTree))

	for _, tree := range m.Transfer.Trees {
		if err := os.MkdirAll(m.slot.dirOf(tree.Name), 0o700); err != nil {
			return err
		}
	}
	return os.MkdirAll(m.slot.journal(), 0o700)
}

// runBoxed runs the link's remote end in a box, and returns once that has ended.
func (m *machineRun) runBoxed(end link.RemoteEnd) error {
	p, err := m.buildPlan()
	if err != nil {
		return err
	}
	if err := m.prepareHome(p); err != nil {
		return err
	}

	box, err := m.makeBox(p)
	if err != nil {
		fmt.Print(answerLine(answerNoBox))
		return err
	}

	runErr := m.runInBox(box, p, end)
	closeErr := box.Close()
	if runErr != nil {
		return runErr
	}
	return closeErr
}

// buildPlan returns the plan of the machine's box, which gets an empty /tmp. The machine's own config has no say.
func (m *machineRun) buildPlan() (plan.Plan, error) {
	temp := m.slot.dirOf("tmp")
	if err := store.RemoveAll(temp); err != nil {
		return plan.Plan{}, err
	}
	if err := os.Mkdir(temp, 0o700); err != nil {
		return plan.Plan{}, err
	}

	m.inputs.Policy = policy.Default()
	m.inputs.Policy.Limits = m.Limits
	return m.inputs.BuildOnMachine(m.Transfer, m.slot.dirOf, m.slot.journal(), temp)
}

func (m *machineRun) prepareHome(p plan.Plan) error {
	boxHome, err := home.Open(m.inputs.Project)
	if err != nil {
		return err
	}
	_, prepareErr := boxHome.Prepare(p, nil) // Its gaps are only about earlier sessions, and stop nothing.
	closeErr := boxHome.Close()
	return errors.Join(prepareErr, closeErr)
}

// makeBox returns a box that is ready.
func (m *machineRun) makeBox(p plan.Plan) (wall.Box, error) {
	program, err := m.inputs.FindProgram(m.inputs.HostSearch(), "bwrap")
	if err != nil {
		return nil, err
	}

	w := &bubblewrap.Wall{Program: program, Project: m.inputs.Project}
	box, err := w.Make(p, os.Stderr)
	if err != nil {
		return nil, err
	}
	if err := box.Ready(); err != nil {
		// Nothing has run, so Close has no limit to report.
		_ = box.Close()
		return nil, err
	}
	return box, nil
}

func (m *machineRun) runInBox(box wall.Box, p plan.Plan, end link.RemoteEnd) error {
	if err := box.Enclose(nil); err != nil {
		return err
	}

	job := guest.Job{Dir: "/"}
	if m.Transfer.Filtered {
		dns, err := redirectDirectTraffic(box)
		if err != nil {
			fmt.Fprintln(os.Stderr, "only programs that use the proxy variables reach the network from here:", err)
		} else {
			end.DNS = dns
			job.Pipes = []int{dns}
		}
	}
	for name, variable := range p.Env {
		job.Env = append(job.Env, name+"="+cmp.Or(variable.Value, m.inputs.Host.Env[name]))
	}
	job.Args = end.Command(plan.Self)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGHUP)
	if err := box.Start(job, nil); err != nil {
		return err
	}
	go func() { box.Signal(<-signals) }()

	// The real command's status has gone over the link.
	box.Wait()
	return nil
}

// redirectDirectTraffic has the kernel bring the box's direct connections to the remote end, and returns the
// descriptor on which its lookups arrive.
func redirectDirectTraffic(box wall.Box) (int, error) {
	if err := redirect.Namespace(box.Socket).Install(); err != nil {
		return 0, err
	}

	conn, err := ports.Namespace(box.Socket).ListenUDP(netip.AddrPortFrom(ports.Loopbacks[0], redirect.DNSPort))
	if err != nil {
		return 0, err
	}
	defer conn.Close()

	file, err := conn.(*net.UDPConn).File()
	if err != nil {
		return 0, err
	}
	return detach(file)
}

// runUnboxed replaces this process with the link's remote end, on a machine that is the only wall. It returns only
// if that fails. The slot stands in for a box's root, so each path of the user's box is renamed to one in the slot.
func (m *machineRun) runUnboxed(end link.RemoteEnd) error {
	self := m.slot.inRoot(plan.Self)
	bin := filepath.Dir(self)

	end.Unboxed = true
	end.Journal = m.slot.journal()
	end.Trees = slices.Clone(end.Trees)
	for i, tree := range end.Trees {
		dir := m.slot.dirOf(tree.Name)
		end.Trees[i].Path = dir
		end.Rename = append(end.Rename, tree.Path, dir)
	}
	end.Rename = append(end.Rename, filepath.Dir(plan.Self), bin)

	if err := m.installTools(self); err != nil {
		return err
	}

	rename := strings.NewReplacer(end.Rename...)
	var path []string
	for _, dir := range m.Transfer.Path {
		path = append(path, rename.Replace(dir))
	}
	path = append(path, bin, m.inputs.Host.Env["PATH"])

	if err := os.Setenv("HOME", m.inputs.Project.Home()); err != nil {
		return err
	}
	if err := os.Setenv("PATH", strings.Join(path, ":")); err != nil {
		return err
	}
	return host.Become(self, end.Command(self))
}

// installTools puts this program at the path self in the slot, with the links to it that a box has. It is a hard
// link, since boxenv finds the slot from its own real path.
func (m *machineRun) installTools(self string) error {
	bin := filepath.Dir(self)
	if err := store.RemoveAll(bin); err != nil {
		return err
	}
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return err
	}
	if err := os.Link(m.inputs.Host.Self, self); err != nil {
		return err
	}

	for _, tool := range m.Transfer.Tools {
		if err := os.Symlink(self, m.slot.inRoot(tool)); err != nil {
			return err
		}
	}
	return nil
}
