package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"boxenv/internal/base/notify"
	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/guest"
	"boxenv/internal/home"
	"boxenv/internal/network"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

func (r *run) prepareBox(context.Context) error {
	r.dropEmpty = r.wall.Prepare(r.Empty(), cmp.Or(r.Stderr, os.Stderr))
	return nil
}

// makeBox returns a box in which nothing runs yet. closeBox follows it, also after an error.
func (r *run) makeBox(context.Context) (err error) {
	if err := r.Project.Dirs.Expose(r.plan.Exposed()); err != nil {
		return fmt.Errorf("cannot note which folders this box can write: %w", err)
	}
	netConfig := network.Config{Rules: r.plan.Net.Rules, HostPorts: r.plan.Net.HostPorts, Seals: r.splitKeys(), Log: r.logEvent}
	if r.plan.Net.Ask {
		netConfig.Ask = r.askForHost
	}
	if r.net, err = network.New(netConfig); err != nil {
		return err
	}
	r.atClose(r.net.Close)
	if err := r.beginCovers(); err != nil {
		return err
	}
	if err := r.furnishHome(); err != nil {
		return err
	}
	if r.decision.Access == gate.Write || len(r.plan.Locked)+len(r.plan.Overmounts())+len(r.plan.EnvFiles) > 0 {
		if r.watcher, err = notify.New(); err != nil {
			return err
		}
	}
	r.terminal = wall.SaveTerminal()
	if r.box, err = r.wall.Make(r.withSecrets(), cmp.Or(r.Stderr, os.Stderr)); err != nil {
		return err
	}
	return r.box.Ready()
}

// start returns once the command runs.
func (r *run) start(ctx context.Context) error {
	if err := together(ctx, r.enclose, r.connect); err != nil {
		return err
	}
	if r.net.Indirect != nil {
		r.plan.Gaps = append(r.plan.Gaps, OnlyProxy(r.net.Indirect))
	}
	if r.log != nil {
		r.announce()
	}
	if len(r.signals) > 0 {
		number, _ := (<-r.signals).(syscall.Signal)
		return guest.Report{Status: 128 + int(number), Problem: "interrupted before the command started"}
	}
	job := r.job()
	job.Pipes, job.Foreground = r.pipes, guest.ControlsJobs(job.Args) && wall.InForeground(0)
	guest.CatchStop(r.signals)
	return r.box.Start(job, r.journal.BoxFile())
}

// catchSignals comes late, so that a signal ends boxenv during a long wait for the keyring or the checkpoint.
func (r *run) catchSignals(context.Context) error {
	guest.Catch(r.signals)
	return nil
}

// connect readies boxenv for what reaches it while the command runs: connections and requests.
func (r *run) connect(context.Context) error {
	if r.log != nil {
		r.openDesk()
	}
	if err := r.net.Attach(r.box); err != nil || r.log == nil {
		return err
	}
	if err := r.remotes.Known.Begin(r.routes()); err != nil {
		return fmt.Errorf("cannot note the project's remotes: %w", err)
	}
	stop, err := (&broker.Run{
		Box: r.box, Net: r.net, Queue: r.desk, Git: r.remotes, Log: r.logEvent, Browse: r.Browse, Stop: r.requestStop,
		Request: r.request, Describe: r.describe, Inners: r.plan.Inners,
	}).Serve(r.Project.State(), r.log.ID)
	if err == nil {
		r.atClose(stop)
	}
	return err
}

func (r *run) furnishHome() error {
	boxHome, err := home.Open(r.Project)
	if err != nil {
		return err
	}
	r.atClose(func() { boxHome.Close() })
	var toApprove map[string]string
	if r.attended {
		toApprove = maps.Clone(r.values)
		maps.DeleteFunc(toApprove, func(name, _ string) bool { return r.line != nil && len(r.keys[name].Hosts) == 0 }) // Its end would reach that disk.
	}
	if err := boxHome.Furnish(r.plan, toApprove); err != nil {
		return err
	}
	r.plan.Gaps = append(r.plan.Gaps, boxHome.Gaps...)
	stop := boxHome.Mirror(r.plan)
	r.atClose(func() { r.Warn(stop()) })
	return nil
}

func (r *run) atClose(do func()) { r.closers = append(r.closers, do) }

// closeBox returns once nothing runs in the box.
func (r *run) closeBox() {
	for _, do := range slices.Backward(r.closers) {
		do()
	}
	if r.box != nil {
		r.box.Kill()
		r.box.Wait()
		r.terminal.TakeBack()
	}
	if r.journal == nil { // A draft is read next. Otherwise unmounting would only slow the check.
		r.freeBox()
	}
	if r.line != nil {
		r.line.Close()
	}
}

func (r *run) freeBox() {
	r.freed.Do(func() {
		if r.box != nil {
			r.Warn(r.box.Close())
		}
	})
}

// RunPlain runs a command for boxenv's own ends: with no gate, keys or log, and printing nothing of its own.
func (s *Session) RunPlain(ctx context.Context, purpose plan.Run) (status int, err error) {
	return s.RunPlainTo(ctx, purpose, nil)
}

// RunPlainTo is RunPlain with another standard error for the command.
func (s *Session) RunPlainTo(ctx context.Context, purpose plan.Run, stderr *os.File) (status int, err error) {
	r := s.newRun(Request{Stderr: stderr})
	defer r.release()
	if err := r.planPlain(purpose); err != nil {
		return 0, err
	}
	return r.runPlain(ctx)
}

func (r *run) planPlain(purpose plan.Run) (err error) {
	if r.wall, err = r.Wall(); err != nil {
		return err
	}
	purpose.EnvSources.Earlier = r.covered()
	setting := r.Inputs
	setting.Policy.Programs, setting.Policy.ConfinePackages = nil, false // Nothing would answer for their inner boxes.
	r.plan, err = plan.Build(setting, purpose)
	return err
}

func (r *run) runPlain(ctx context.Context) (int, error) {
	defer r.closeBox()
	if err := inOrder(r.makeBox, r.catchSignals, r.start)(ctx); err != nil {
		return 0, err
	}
	return r.wait(ctx)
}
