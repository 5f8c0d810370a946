package control

import (
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/broker"
)

// answerWait is how long a run may take to carry out an answer. Granting write access includes a checkpoint.
const answerWait = time.Hour

// Questions returns the requests that wait for the user, in all runs.
//
// sharesTerminal reports that a box runs on this very terminal. It could have the terminal send a key, so no key that
// is read here is the user's for sure.
func (r Runs) Questions() (all []broker.Question, sharesTerminal bool) {
	ownSession, _ := unix.Getsid(0) // This cannot fail for the calling process.
	states := r.States()
	for _, id := range slices.Sorted(maps.Keys(states)) {
		reply, err := broker.Ask(broker.In(states[id]), id, broker.Timeout)
		if errors.Is(err, broker.ErrGone) {
			continue
		}
		if err != nil {
			r.UI.Say("run " + id + " is left out: " + err.Error())
			continue
		}

		all = append(all, reply.Questions...)
		if session, err := unix.Getsid(reply.PID); err == nil && session == ownSession {
			sharesTerminal = true
		}
	}
	return all, sharesTerminal
}

// Answer gives one question its answer, and returns once that has taken effect. With save, later runs get it too.
func (r Runs) Answer(q broker.Question, allow, save bool) error {
	request := broker.Request{Answer: broker.Answer{ID: q.ID, Allow: allow, Save: save}}
	reply, err := r.send(q.Run, request)
	if err != nil {
		return err
	}
	if reply.Problem != "" {
		return errors.New(reply.Problem)
	}

	switch {
	case allow && save:
		r.UI.Say("allowed " + q.Title() + ", and saved " + q.Saves + " in your settings for the project")
	case allow:
		r.UI.Say("allowed " + q.Title())
	case save:
		r.UI.Say("denied " + q.Title() + ", and saved that in your settings for the project")
	default:
		r.UI.Say("denied " + q.Title())
	}
	return nil
}

// send passes a request to a run, in whichever project has it.
func (r Runs) send(id string, request broker.Request) (broker.Reply, error) {
	for _, state := range r.Dirs.States() {
		reply, err := broker.Send(broker.In(state), id, request, answerWait)
		if !errors.Is(err, broker.ErrGone) {
			return reply, err
		}
	}
	return broker.Reply{}, broker.ErrGone
}
