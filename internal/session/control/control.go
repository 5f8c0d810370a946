// Package control is how a command reaches the runs that are under way in other processes: it lists them, answers
// their requests, changes their network rules, stops them, and opens a shell in them.
//
// It is the client of each run's broker. The run itself decides what a message gets.
package control

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
)

const listHint = "`boxenv list` shows those that are"

// Runs are the user's runs under way, in all projects.
type Runs struct {
	UI   ui.UI
	Dirs project.Dirs
}

// States returns the state folder of each run's project, by the run's ID.
func (r Runs) States() map[string]string {
	states := map[string]string{}
	for _, state := range r.Dirs.States() {
		for _, id := range broker.Running(broker.In(state)) {
			states[id] = state
		}
	}
	return states
}

// Find returns the run that the user means by all or part of an ID, and its project's state folder.
func (r Runs) Find(typed string) (state, id string, _ error) {
	states := r.States()
	id, err := runlog.Match(slices.Collect(maps.Keys(states)), typed)
	if err != nil {
		return "", "", ui.WithHint(err, listHint)
	}
	if id == "" {
		return "", "", ui.WithHint(errors.New("no run "+typed+" is under way"), listHint)
	}
	return states[id], id, nil
}

const (
	// stopWait allows for the time that the command is given to end, and for the guard's check after it.
	stopWait = 30 * time.Second
	// stopPoll is how often a run that is being stopped is woken and checked.
	stopPoll = 100 * time.Millisecond
)

// Stop ends a run, given its project's state folder, and returns once the run has finished its check. by names the
// command that stops it, for the run to tell its own user.
func (r Runs) Stop(state, id, by string) error {
	owner, err := broker.Post(broker.In(state), id, broker.Request{Stop: true, By: by})
	if err != nil {
		return fmt.Errorf("run %s was not stopped: %w", id, err)
	}
	defer owner.Close()

	deadline := time.Now().Add(stopWait)
	for time.Now().Before(deadline) {
		// A suspended run has to wake to read the request. It is woken each time, because an agent that touches the
		// terminal from the background suspends it again. This fails only if the process is gone.
		_ = unix.PidfdSendSignal(int(owner.Fd()), unix.SIGCONT, nil, 0)

		// The log counts too, because `boxenv learn` lives on after each of its runs.
		if exitsWithin(owner, stopPoll) || runlog.Summarise(runlog.In(state), id).Exit != nil {
			r.UI.Say("stopped run " + id)
			return nil
		}
	}
	return errors.New("run " + id + " has been told to stop, but has not finished yet")
}

// exitsWithin waits for the process of a pidfd to exit. A signal may cut the wait short.
func exitsWithin(pidfd *os.File, wait time.Duration) bool {
	fds := []unix.PollFd{{Fd: int32(pidfd.Fd()), Events: unix.POLLIN}}
	ready, _ := unix.Poll(fds, int(wait.Milliseconds()))
	return ready > 0
}
