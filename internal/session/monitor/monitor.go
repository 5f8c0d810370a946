// Package monitor keeps a running box protected, from the start of its command until its last process is gone.
//
// It defends against what changes while a box runs. When the host replaces a file, the overmount on it is lost and has
// to be made again. A new env file has to be withheld. What the box writes has to reach the guard before the host runs
// it. If any of that fails, the monitor kills the box.
package monitor

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"boxenv/internal/base/notify"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/session/survey"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/guard"
)

const (
	// grace is how long a command that is asked to end may take.
	grace = 3 * time.Second

	// shortRun is how long a run is polled before watches are set up. Many commands are over by then, and this saves
	// them about a tenth of their time.
	shortRun = 100 * time.Millisecond
)

// State is what the monitor shares with the rest of a run. Its lock is taken for each check, and by whatever changes
// the box or reads its plan, so that no check sees a box that is half changed.
type State interface {
	sync.Locker
	// Trees returns the run's folders. They change when the box is granted write access, so it needs the lock.
	Trees() survey.Trees
}

// Stop takes the reason for which a run is to end.
type Stop chan error

// NewStop returns a Stop that keeps one reason until the monitor reads it.
func NewStop() Stop { return make(Stop, 1) }

// Request asks the command to end, and has it killed if it does not. It never waits.
func (s Stop) Request(why error) {
	select {
	case s <- why:
	default: // An earlier request is still waiting.
	}
}

// Monitor watches over one box whose command has started.
type Monitor struct {
	Box      wall.Box
	State    State
	EnvFiles *EnvFiles
	// Watcher reports changes to the paths that have overmounts, and to git's controls. It is nil if there are none.
	Watcher *notify.Watcher

	// Signals has those that boxenv has caught, which are passed on to the command.
	Signals   chan os.Signal
	Stop      Stop
	TimeLimit time.Duration

	// WatchesFolders is false for a box of boxenv's own, which writes no folder of the user's.
	WatchesFolders bool
	// OnHeld is called under the lock after each check of a writable box, with all that the guard holds from it.
	OnHeld func([]guard.Item)

	tracker *tracker
}

// Wait passes signals to the box and keeps it protected, until its last process is gone. It returns the command's exit
// status. An error is why boxenv has ended the box.
func (m *Monitor) Wait(ctx context.Context) (int, error) {
	m.tracker = newTracker(m.Box, m.EnvFiles)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Each of three watchers sends one result, which is nil or why it has killed the box.
	const watchers = 3
	breaches := make(chan error, watchers)
	ended := make(chan int, 1)
	flush := make(flushRequests)
	go func() {
		breaches <- m.followSuspensions(ctx, flush)
		ended <- m.Box.Wait()
	}()
	go func() { breaches <- m.protect(ctx) }()
	go func() { breaches <- m.watchFolders(ctx) }()

	if m.TimeLimit > 0 {
		time.AfterFunc(m.TimeLimit, m.stopAtTimeLimit)
	}
	status, stopped := m.passSignals(ended, flush)
	cancel()

	// All watchers are waited for. The first breach outranks a request to stop.
	var firstBreach error
	for range watchers {
		breach := <-breaches
		if firstBreach == nil {
			firstBreach = breach
		}
	}
	if firstBreach != nil {
		return status, firstBreach
	}
	return status, stopped
}

func (m *Monitor) stopAtTimeLimit() {
	err := errors.New("this run reached limits.time, and was stopped")
	m.Stop.Request(ui.WithHint(err, "`boxenv config set limits.time DURATION` changes it"))
}

// flushRequests lets another goroutine have the waiting signals passed on. The channel that it sends is closed once
// they are.
type flushRequests chan chan struct{}

func (f flushRequests) flush() {
	done := make(chan struct{})
	f <- done
	<-done
}

// passSignals passes boxenv's signals and requests to stop on to the box, until ended has the command's status.
func (m *Monitor) passSignals(ended <-chan int, flush flushRequests) (status int, stopped error) {
	for {
		select {
		case sig := <-m.Signals:
			m.Box.Signal(sig)
		case done := <-flush:
			m.passWaitingSignals()
			close(done)
		case stopped = <-m.Stop:
			m.Box.Signal(syscall.SIGTERM)
			time.AfterFunc(grace, m.Box.Kill)
		case status = <-ended:
			return status, stopped
		}
	}
}

// passWaitingSignals is called before boxenv suspends itself. A Ctrl-Z that it passed on only after waking would
// suspend the job a second time.
func (m *Monitor) passWaitingSignals() {
	// Stopping a notification returns only once Go has delivered every signal that it has caught.
	unused := make(chan os.Signal, 1)
	signal.Notify(unused, syscall.SIGTSTP)
	signal.Stop(unused)

	for len(m.Signals) > 0 {
		m.Box.Signal(<-m.Signals)
	}
}

// followSuspensions suspends boxenv each time that the box freezes, as after Ctrl-Z, so that the user's shell gets the
// terminal back. It returns once the box has ended, or with the reason why it has killed the box.
func (m *Monitor) followSuspensions(ctx context.Context, flush flushRequests) error {
	for {
		by := m.Box.Frozen()
		if by == 0 {
			return nil
		}
		err := m.suspend(ctx, by, flush)
		m.Box.Signal(syscall.SIGCONT)
		if err != nil {
			return err
		}
	}
}

// suspend stops boxenv beside a frozen box, and returns when the box may go on. It keeps the lock throughout. A check
// that was stopped halfway could otherwise keep the project's own lock from other commands for as long as this lasts.
func (m *Monitor) suspend(ctx context.Context, by syscall.Signal, flush flushRequests) error {
	m.State.Lock()
	defer m.State.Unlock()

	// The user is about to work in the project with no guard running, so all that the box has done is judged now.
	if _, err := m.check(ctx); err != nil {
		return err
	}
	if err := m.guardSitesNow(ctx); err != nil {
		return err
	}

	flush.flush()
	m.Box.Suspend(by)

	// What the user has saved meanwhile is protected before the box runs again.
	if _, err := m.check(ctx); err != nil {
		return err
	}
	if !m.WatchesFolders {
		return nil
	}
	return m.tracker.catchUp(ctx, m.foldersToWatch())
}

// protect checks whenever the Watcher gives cause, until ctx ends. If the box must not go on, it kills it and says why.
func (m *Monitor) protect(ctx context.Context) error {
	if m.Watcher == nil {
		return nil
	}
	defer m.Box.Kill() // Whatever ends the watching, no box runs on unwatched.

	return m.Watcher.Run(ctx, shortRun, func() ([]string, error) {
		m.State.Lock()
		defer m.State.Unlock()
		return m.check(ctx)
	})
}

// check renews the box's overmounts, and has the guard check git's controls. It returns the paths whose change calls
// for the next check. An error is why it has killed the box. It needs the lock.
func (m *Monitor) check(ctx context.Context) ([]string, error) {
	// The overmounts come first, because until they are back the box can write what the host has just saved.
	mounted, mountErr := m.renewOvermounts()
	if mountErr != nil {
		m.Box.Kill()
	}

	journals := m.State.Trees().Journals()
	if len(journals) == 0 {
		return mounted, mountErr
	}

	// The guard runs after a failed mount too. If the box has replaced the path, the guard has the better reason.
	guarded, guardErr := journals.Check(context.WithoutCancel(ctx))
	watched := slices.Concat(guarded, mounted)
	if guardErr != nil {
		m.Box.Kill()
		return watched, guardErr
	}
	m.OnHeld(journals.Held())
	m.tracker.wakeGuard() // Git's index may have changed, so there may be a new commit to examine.
	return watched, mountErr
}

// renewOvermounts mounts again whatever the host has replaced, and returns the paths that have overmounts. The env
// files are renewed even if the others cannot be.
func (m *Monitor) renewOvermounts() ([]string, error) {
	protected, protectErr := m.Box.Protect()
	envFiles, envErr := m.EnvFiles.renew(m.Box)
	paths := slices.Concat(protected, envFiles)
	if protectErr != nil {
		return paths, protectErr
	}
	return paths, envErr
}

// Gaps returns the ways in which the box has turned out to be less protected than planned. Call it after Wait.
func (m *Monitor) Gaps() []plan.Gap {
	var gaps []plan.Gap
	if why := m.tracker.whyIncomplete(); why != nil {
		gaps = append(gaps, plan.Gap{
			Fact: "a .env file that is made during a run may stay readable until the next one, because " + why.Error(),
			Fix:  "make such files while no box runs",
		})
		if len(m.journals()) > 0 {
			gaps = append(gaps, plan.Gap{
				Fact: "the guard may take some seconds to see a new editor's or agent's file, because " + why.Error(),
				Fix:  "raise that limit, or have git ignore the folders that are generated",
			})
		}
	}
	return append(gaps, m.EnvFiles.gapsNow()...)
}
