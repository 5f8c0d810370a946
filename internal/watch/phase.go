package watch

import (
	"errors"
	"time"

	"boxenv/internal/broker"
)

// phase is how far a run has got.
type phase string

const (
	running   phase = "running"
	suspended phase = "suspended"
	// finishing means that the box is gone, and the guard checks what that has left.
	finishing phase = "finishing"
	ended     phase = "ended"
	killed    phase = "killed"
)

func (p phase) isOver() bool { return p == ended || p == killed }

// signs are all that can be known of a run without taking a lock.
type signs struct {
	// exited is set if the run's log has its end.
	exited bool
	// listening is set if the run has a socket that is not known to be dead.
	listening bool
	// owner is the state of the run's boxenv.
	owner liveness
	age   time.Duration
}

// launchTime is how long a run may be in the log before it listens.
const launchTime = 2 * time.Second

func (s signs) phase() phase {
	isLaunching := s.owner == unknown && s.age < launchTime
	switch {
	case s.exited:
		return ended
	case s.owner == stopped:
		return suspended
	case s.listening || isLaunching:
		return running
	case s.owner == alive:
		return finishing
	default:
		return killed
	}
}

// probe brings a run up to date. hasSocket says whether its socket exists, which it still does after a kill.
func (r *run) probe(hasSocket bool) {
	// A run that has ended can still be marked as undone.
	if r.Phase == ended {
		r.readLog()
		return
	}

	if hasSocket && r.owner.pid == 0 {
		r.owner = ownerAt(broker.Owner(broker.In(r.state), r.id))
	}
	s := signs{listening: hasSocket, owner: r.owner.liveness()}
	// A suspended run accepts no connection. If too many were waiting, not even `stop` could reach it.
	if hasSocket && s.owner != stopped {
		s.listening = r.ask()
	}

	// The log is read last, so that a run that has just ended is not taken for a killed one.
	r.readLog()
	s.exited = r.Exit != nil
	s.age = time.Since(r.Start.Time)
	r.Phase = s.phase()

	if r.Phase != running {
		r.Waiting = nil
	}
	r.processes = nil
	if s.listening && !r.Phase.isOver() {
		r.Last = time.Now()
		r.processes = processTree(r.boxPID)
		r.CPU, r.Memory = r.usage.update(r.processes)
	}
}

// replyTime is how long the page waits for a busy run, whose last reply then stands.
const replyTime = 200 * time.Millisecond

// ask gets the run's waiting requests from its socket, and reports whether anybody listens there.
func (r *run) ask() (listening bool) {
	answer, err := broker.Ask(broker.In(r.state), r.id, replyTime)
	if err != nil {
		return !errors.Is(err, broker.ErrGone)
	}
	r.Waiting = answer.Questions
	r.boxPID = answer.PID
	return true
}
