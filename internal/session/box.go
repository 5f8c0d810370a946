package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/notify"
	"boxenv/internal/guest"
	"boxenv/internal/home"
	"boxenv/internal/network"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
	"boxenv/internal/session/monitor"
	"boxenv/internal/session/secrets"
	"boxenv/internal/wall"
)

// boxSpec is all that a box is made from.
type boxSpec struct {
	wall wall.Wall
	plan plan.Plan
	keys secrets.Keys

	// stderr is the command's standard error.
	stderr *os.File
	// tracer goes in front of the command, if it is not nil.
	tracer []string
	// pipes has the descriptors that the command gets besides the standard three.
	pipes []int

	// isWritable says that the box can write the project from its start.
	isWritable bool
	// isOnMachine says that the box only stands for another machine, on which the command runs.
	isOnMachine bool
}

// box is a box with what lives just as long on the host: its network and its home. Call its methods in the order in
// which they stand here. end and free follow whether or not the others have succeeded.
type box struct {
	session *Session
	spec    boxSpec
	// signals gets those that boxenv catches, and stop the reason for which the command is to end.
	signals chan os.Signal
	stop    monitor.Stop

	// net and keys are set by openNetwork.
	net  *network.Network
	keys secrets.ForBox

	// sandbox is the box as the wall has made it. It, watcher and terminal are set by build.
	sandbox wall.Box
	// watcher is nil if the box has nothing to watch.
	watcher  *notify.Watcher
	terminal wall.Terminal

	// closers are called by end, the last first.
	closers []func()
	isFreed bool
}

func (s *Session) newBox(spec boxSpec, signals chan os.Signal) *box {
	return &box{session: s, spec: spec, signals: signals, stop: monitor.NewStop()}
}

// expose records the folders that the box can write. From then on, no boxenv trusts a program or a link in them.
func (b *box) expose() error {
	if err := b.session.Project.Dirs.Expose(b.spec.plan.Exposed()); err != nil {
		return fmt.Errorf("cannot note which folders this box can write: %w", err)
	}
	return nil
}

// hostAsker returns nil once the user has let a program in the box connect to a host.
type hostAsker = func(ctx context.Context, target netrule.Target, program string) error

// openNetwork readies the proxy, which alone gets the values of the sealed keys. If ask is nil, a connection to an
// unknown host is refused even where net.ask would have the user asked.
func (b *box) openNetwork(log func(runlog.Event), ask hostAsker) error {
	planned := b.spec.plan.Net
	config := network.Config{Rules: planned.Rules, HostPorts: planned.HostPorts, Log: log}
	b.keys, config.Seals = secrets.Split(b.spec.keys, b.session.Inputs, b.spec.plan)
	if planned.Ask {
		config.Ask = ask
	}

	net, err := network.New(config)
	if err != nil {
		return err
	}
	b.net = net
	b.atEnd(net.Close)
	return nil
}

// fillHome brings the agents' settings and logins into the box's home, and starts the login sync. It returns what it
// has had to leave out.
func (b *box) fillHome() ([]plan.Gap, error) {
	boxHome, err := home.Open(b.session.Project)
	if err != nil {
		return nil, err
	}
	b.atEnd(func() { boxHome.Close() })

	gaps, err := boxHome.Prepare(b.spec.plan, b.keysToApprove())
	if err != nil {
		return nil, err
	}
	stopSync := boxHome.SyncLogins(b.spec.plan)
	b.atEnd(func() { b.session.Warn(stopSync()) })
	return gaps, nil
}

// keysToApprove returns the keys that the home marks as approved, so that an agent on a terminal does not ask whether
// to use them. The mark contains a key's last characters.
func (b *box) keysToApprove() map[string]string {
	if !b.session.Attended() {
		return nil
	}
	if b.spec.isOnMachine {
		return b.keys.Placeholders() // The home goes to that machine's disk, where no part of a real key belongs.
	}
	return b.keys.Values()
}

// build has the wall make the box. Nothing runs in it yet.
func (b *box) build() error {
	if b.needsWatcher() {
		watcher, err := notify.New()
		if err != nil {
			return err
		}
		b.watcher = watcher
	}

	filled, err := b.keys.FillFiles(b.spec.plan, b.net)
	if err != nil {
		return err
	}
	b.terminal = wall.SaveTerminal()
	b.sandbox, err = b.spec.wall.Make(filled, b.spec.stderr)
	if err != nil {
		return err
	}
	return b.sandbox.Ready()
}

// needsWatcher reports a box that can write, now or later, or that has overmounts which the host could displace.
func (b *box) needsWatcher() bool {
	p := b.spec.plan
	mayWrite := b.spec.isWritable || len(p.Locked) > 0
	return mayWrite || len(p.Overmounts()) > 0 || len(p.EnvFiles) > 0
}

// start returns once the command runs. boxFile is the journal's, or nil.
func (b *box) start(boxFile *os.File) error {
	if len(b.signals) > 0 {
		status := signalStatus(<-b.signals)
		return guest.Report{Status: status, Problem: "interrupted before the command started"}
	}

	job := b.job()
	guest.CatchStop(b.signals)
	return b.sandbox.Start(job, boxFile)
}

// signalStatus is the exit status with which a shell reports a process that a signal has ended.
func signalStatus(sig os.Signal) int {
	number, _ := sig.(syscall.Signal)
	return 128 + int(number)
}

// job is the command, with its variables' values.
func (b *box) job() guest.Job {
	p := b.spec.plan
	job := guest.Job{
		Program: p.Program,
		Args:    p.Args,
		Dir:     p.Dir,
		Env:     b.keys.Environment(p, b.net.URL, b.session.Host.Env),
		Pipes:   b.spec.pipes,
	}
	if b.spec.tracer != nil {
		// The box's PATH finds the tracer, which then starts the program that the plan has chosen.
		traced := cmp.Or(p.Program, p.Args[0])
		job.Program = ""
		job.Args = slices.Concat(b.spec.tracer, []string{traced}, p.Args[1:])
	}
	job.Foreground = guest.ControlsJobs(job.Args) && wall.InForeground(unix.Stdin)
	return job
}

// newMonitor returns the monitor for a box whose command has started.
func (b *box) newMonitor(live *state, envFiles *monitor.EnvFiles) *monitor.Monitor {
	return &monitor.Monitor{
		Box:       b.sandbox,
		State:     live,
		EnvFiles:  envFiles,
		Watcher:   b.watcher,
		Signals:   b.signals,
		Stop:      b.stop,
		TimeLimit: b.spec.plan.Limits.Time,
	}
}

// wait returns the command's exit status, once the box has ended. An error is why boxenv has ended it.
func (b *box) wait(ctx context.Context, m *monitor.Monitor) (int, error) {
	status, stopped := m.Wait(ctx)
	if stopped != nil {
		b.terminal.Reset() // The command has had no chance to leave its screen or its raw mode.
	}
	return status, stopped
}

func (b *box) atEnd(closer func()) { b.closers = append(b.closers, closer) }

// end closes what has served the box, and returns once nothing runs in it.
func (b *box) end() {
	for _, closer := range slices.Backward(b.closers) {
		closer()
	}
	if b.sandbox != nil {
		b.sandbox.Kill()
		b.sandbox.Wait()
		b.terminal.TakeBack()
	}
}

// free has the wall unmount what the box had, and says which limits it ran into. Only its first call counts.
func (b *box) free() {
	if b.sandbox == nil || b.isFreed {
		return
	}
	b.isFreed = true
	b.session.Warn(b.sandbox.Close())
}
