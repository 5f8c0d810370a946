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
	finishing phase = "finishing" // its box is gone, and the guard checks what that has left
	ended     phase = "ended"
	killed    phase = "killed"
)

func (p phase) isOver() bool { return p == ended || p == killed }

// signs are all that can be known of a run without taking a lock.
type signs struct {
	exited    bool // its log says so
	listening bool
	owner     liveness
	age       time.Duration
}

// launchTime is how long a run may be in the log before it listens.
const launchTime = 2 * time.Second

func (s signs) phase() phase {
	switch {
	case s.exited:
		return ended
	case s.owner == stopped:
		return suspended
	case s.listening, s.owner == unknown && s.age < launchTime:
		return running
	case s.owner == alive:
		return finishing
	}
	return killed
}

// replyTime is how long the page waits for a busy run, whose last reply then stands.
const replyTime = 200 * time.Millisecond

// probe brings a run up to date. listed says that it has a socket, which may be a dead run's.
func (r *run) probe(listed bool) {
	if r.Phase == ended {
		r.read()
		return
	}
	if listed && r.owner.pid == 0 {
		r.owner = ownerAt(broker.Owner(broker.In(r.state), r.id))
	}
	s := signs{listening: listed, owner: r.owner.liveness()}
	// A suspended run accepts no connection, and once too many wait, not even `stop` could reach it.
	if listed && s.owner != stopped {
		reply, err := broker.Ask(broker.In(r.state), r.id, replyTime)
		if s.listening = !errors.Is(err, broker.ErrGone); err == nil {
			r.Waiting, r.box = reply.Questions, reply.PID
		}
	}
	r.read() // This comes last, so that a run that has just ended is not taken for a killed one.
	s.exited, s.age = r.Exit != nil, time.Since(r.Start.Time)
	if r.Phase, r.tree = s.phase(), nil; r.Phase != running {
		r.Waiting = nil
	}
	if s.listening && !r.Phase.isOver() {
		r.Last, r.tree = time.Now(), processTree(r.box)
		r.CPU, r.Memory = r.usage.update(r.tree)
	}
}
