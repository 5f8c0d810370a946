// Package launch carries out one plan: it makes the box, runs the command in it, and waits.
package launch

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"boxenv/internal/cache"
	"boxenv/internal/control"
	"boxenv/internal/home"
	"boxenv/internal/inside"
	"boxenv/internal/limit"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/stage"
)

// Launch is one run.
type Launch struct {
	Bwrap    string
	Project  project.Project
	Plan     plan.Plan
	Keys     map[string]string // as the box gets them
	Sealed   map[string]string // the values that only the proxy gets
	ID       string            // names the control socket; without one, there is none
	Log      func(runlog.Event)
	Redact   func(string) string
	Browse   func(url string) error
	Tracer   []string // goes in front of the command
	Stderr   *os.File // the command's, if it is not to have the user's
	Terminal bool     // a person can answer the command's questions
	// Ready is called while the box is being made, and the command waits for it.
	// It returns the guard of a run that can write the project.
	Ready func() (Guard, error)
	// Ended, if set, is called once the last process of a box that got Ready's answer is gone.
	Ended func()
	Warn  func(error)
}

// StartError reports a command that a working box could not start.
type StartError struct{ inside.Report }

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
	var release func()
	if l.Plan.Mounts, release, err = cache.Attach(l.Project, l.Bwrap, l.Plan.Mounts); err != nil {
		return 0, err
	}
	defer release()
	boxHome, err := home.Open(l.Project)
	if err != nil {
		return 0, err
	}
	defer boxHome.Close()
	var toApprove map[string]string
	if l.Terminal {
		toApprove = l.Keys
	}
	if err := boxHome.Furnish(l.Plan, toApprove); err != nil {
		return 0, err
	}
	watch, err := l.newWatch()
	if err != nil {
		return 0, err
	}
	l.Plan.Mounts, release = stage.Etc(l.Project.Dirs.Staged(), l.Plan.Mounts)
	defer release()
	net, err := l.newNetwork()
	if err != nil {
		return 0, err
	}
	defer net.close()
	spec, err := l.spec(net.proxy.Authority())
	if err != nil {
		return 0, err
	}
	if l.ID != "" {
		stop, err := control.Listen(control.In(l.Project.State()), l.ID, net.answer)
		if err != nil {
			return 0, fmt.Errorf("cannot make this run's control socket: %w", err)
		}
		defer stop()
	}
	stop := l.mirror(boxHome.Mirror(l.Plan))
	defer stop()
	return l.supervise(spec, l.job(net), net, limits, watch)
}

// checkBus refuses a box that could reach the bus, which serves every secret to whoever asks.
func (l Launch) checkBus() error {
	bus := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	if l.Plan.Net.Mode == policy.NetOpen && (strings.Contains(bus, "tcp:") || strings.Contains(bus, "abstract=") && !inside.ScopesAbstractSockets()) {
		return errors.New("a box with an open network could reach your session bus, and every secret in the keyring; " +
			"use --net public, or give the bus a unix:path= address")
	}
	return nil
}
