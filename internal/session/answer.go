package session

import (
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/broker"
)

// Questions returns what the runs of every project wait for. shared says that a box is on this terminal. It could
// then have the terminal send a key, so no key here is the user's for sure.
func (s *Session) Questions() (all []broker.Question, shared bool) {
	own, _ := unix.Getsid(0)
	running := s.Running()
	for _, id := range slices.Sorted(maps.Keys(running)) {
		reply, err := broker.Ask(broker.In(running[id]), id, broker.Timeout)
		if session, _ := unix.Getsid(reply.PID); err == nil && session == own {
			shared = true
		}
		if all = append(all, reply.Questions...); err != nil && !errors.Is(err, broker.ErrGone) {
			s.Say("run " + id + " is left out: " + err.Error())
		}
	}
	return all, shared
}

// Answer gives one question its answer, and returns once that has taken effect.
func (s *Session) Answer(q broker.Question, allow, save bool) error {
	var reply broker.Reply
	err, request := broker.ErrGone, broker.Request{Answer: broker.Answer{ID: q.ID, Allow: allow, Save: save}}
	for _, state := range s.Project.Dirs.States() {
		if errors.Is(err, broker.ErrGone) {
			reply, err = broker.Send(broker.In(state), q.Run, request, time.Hour) // It may take a checkpoint.
		}
	}
	switch {
	case err != nil:
	case reply.Problem != "":
		err = errors.New(reply.Problem)
	case allow && save:
		s.Say("allowed " + q.Title() + ", and saved " + q.Saves + " in your settings for the project")
	case allow:
		s.Say("allowed " + q.Title())
	default:
		s.Say("denied " + q.Title() + map[bool]string{true: ", and saved that in your settings for the project"}[save])
	}
	return err
}
