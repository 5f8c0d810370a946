package session

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/broker"
	"boxenv/internal/runlog"
)

// stopWait is for the command's grace, and the check that follows it.
const stopWait = 30 * time.Second

// Stop ends a run, given its project's state folder, and returns once the run has finished its check.
func (s *Session) Stop(state, id string) error {
	by := map[bool]string{true: "`boxenv watch`", false: "`boxenv stop`"}[s.Detached]
	owner, err := broker.Post(broker.In(state), id, broker.Request{Stop: true, By: by})
	if err != nil {
		return fmt.Errorf("run %s was not stopped: %w", id, err)
	}
	defer owner.Close()
	for deadline := time.Now().Add(stopWait); time.Now().Before(deadline); {
		// A suspended run has to wake, and an agent that touches the terminal from the background suspends it again.
		_ = unix.PidfdSendSignal(int(owner.Fd()), unix.SIGCONT, nil, 0)
		gone, _ := unix.Poll([]unix.PollFd{{Fd: int32(owner.Fd()), Events: unix.POLLIN}}, 100)
		if gone > 0 || runlog.Summarise(runlog.In(state), id).Exit != nil { // `learn` outlives its runs.
			s.Say("stopped run " + id)
			return nil
		}
	}
	return errors.New("run " + id + " has been told to stop, but has not finished yet")
}
