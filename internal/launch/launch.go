// Package launch carries out one plan: it makes the box, runs the command in it, and waits.
package launch

import (
	"errors"
	"os"
	"strings"

	"boxenv/internal/guest"
	"boxenv/internal/home"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/wall/cache"
	"boxenv/internal/wall/limit"
	"boxenv/internal/wall/stage"
)

// Keys are the values of a run's keys, by name.
type Keys struct {
	InBox  map[string]string // as the box gets them
	Sealed map[string]string // the values that only the proxy gets
}

// Launch is one run.
type Launch struct {
	Bwrap    string
	Standby  *Standby // may be nil
	Project  project.Project
	Plan     plan.Plan
	Keys     Keys
	ID       string // names the control socket; without one, there is none
	Log      func(runlog.Event)
	Redact   func(string) string
	Browse   func(url string) error
	Tracer   []string // goes in front of the command
	Stderr   *os.File // the command's, if it is not to have the user's
	Terminal bool     // a person can answer the command's questions
	Warn     func(error)

	// Those of the next three that are set are called in turn while the box is being made, and the command waits for them.

	// Unlock returns the keys, and the plan that has them. bubblewrap must get the same from it as from Plan.
	Unlock func() (plan.Plan, Keys, error)
	// Ready returns the guard of a run that can write the project.
	Ready    func() (Guard, error)
	Announce func()

	// Ended, if set, is called once the last process of a box that has a guard is gone.
	Ended func()
}

// StartError reports a command that a working box could not start.
type StartError struct{ guest.Report }

func (e *StartError) Error() string { return e.Problem }

// Run returns the command's exit status, or an error if it did not run.
func (l Launch) Run() (int, error) {
	if err := l.checkBus(); err != nil {
		return 0, err
	}
	limits, err := limit.New(l.Plan.Limits)
	if err != nil {
		return 0, err
	}
	defer func() {
		for _, setting := range limits.Close() {
			l.Warn(errors.New("this run reached " + setting))
		}
	}()
	mounts, release, err := l.settle()
	if err != nil {
		return 0, err
	}
	defer release()
	boxHome, err := home.Open(l.Project)
	if err != nil {
		return 0, err
	}
	defer boxHome.Close()
	if err := boxHome.MakeMountPoints(mounts.planned); err != nil {
		return 0, err
	}
	watch, err := l.newWatch()
	if err != nil {
		return 0, err
	}
	spec, err := l.spec(mounts.staged)
	if err != nil {
		return 0, err
	}
	return l.supervise(spec, boxHome, limits, watch)
}

// settled is a plan with the caches that can be had, and the same with /etc as one mount.
type settled struct{ planned, staged plan.Plan }

func (l Launch) settle() (_ settled, release func(), err error) {
	s := settled{l.Plan, l.Plan}
	var releaseCaches, releaseEtc func()
	if s.planned.Mounts, releaseCaches, err = cache.Attach(l.Project, l.Bwrap, l.Plan.Mounts); err != nil {
		return s, nil, err
	}
	s.staged.Mounts, releaseEtc = stage.Etc(l.Project.Dirs.Staged(), s.planned.Mounts)
	return s, func() { releaseEtc(); releaseCaches() }, nil
}

// checkBus refuses a box that could reach the bus, which serves every secret to whoever asks.
func (l Launch) checkBus() error {
	bus := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	if l.Plan.Net.Mode == policy.NetOpen && (strings.Contains(bus, "tcp:") || strings.Contains(bus, "abstract=") && !guest.ScopesAbstractSockets()) {
		return errors.New("a box with an open network could reach your session bus, and every secret in the keyring; " +
			"use --net public, or give the bus a unix:path= address")
	}
	return nil
}
