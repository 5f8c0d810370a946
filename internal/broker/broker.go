// Package broker is all that a box or a command may ask of a run. A box asks through a socket of its own (calls.go).
// Commands ask, and the user answers, through one in boxenv's state folder (socket.go), which no box can see, whatever
// its network. So a box can put a request in the queue (queue.go), but never answer it.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/relay"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
	"boxenv/internal/wall"
)

// Run is the run that is asked.
type Run struct {
	Box   wall.Box
	Net   *network.Network
	Queue *Queue
	Git   *Git
	// Inners has the rules for the programs that run in inner boxes.
	Inners []plan.Inner
	Log    func(runlog.Event)
	// Browse opens a page in the user's browser.
	Browse func(url string) error
	// Stop ends the run.
	Stop func(why error)
	// Request returns once the box has what it asks for, and says what that is. It calls posted once the user can
	// see the question.
	Request func(ctx context.Context, call hostcall.Call, posted func(Question)) (string, error)
	// Describe answers status, explain and which files are held, in JSON.
	Describe func(hostcall.Call) ([]byte, error)

	// pages and calls limit how often the box may open a page, and call at all.
	pages  rateLimit
	calls  rateLimit
	server relay.Server
	// inners counts the inner boxes that exist now.
	inners atomic.Int32
}

// Serve answers the box, and commands that name the run's ID, until stop is called.
func (r *Run) Serve(state, id string) (stop func(), err error) {
	calls, err := net.FileListener(r.Box.Calls())
	if err != nil {
		return nil, err
	}
	stopControl, err := Listen(In(state), id, r.answer)
	if err != nil {
		calls.Close()
		return nil, fmt.Errorf("cannot make this run's control socket: %w", err)
	}

	ctx, endCalls := context.WithCancel(context.Background())
	r.server = relay.NewServer()
	go r.serveCalls(ctx, calls, nil)
	return func() {
		stopControl()
		calls.Close()
		endCalls()
		r.Git.finish()
	}, nil
}

// answer carries out a request of the user's, and returns the run's state afterwards.
func (r *Run) answer(request Request) Reply {
	reply := Reply{Filtered: r.Net.Mode.Filtered(), Open: r.Net.Mode == netrule.Open, PID: r.Box.PID()}
	if request.Stop {
		r.Stop(errors.New("this run was stopped from " + cmp.Or(request.By, "`boxenv watch`")))
	}

	var err error
	switch {
	case request.Answer.ID != "":
		err = r.Queue.Answer(request.Answer)
	case request.Shell:
		err = r.admit(request.conn)
		reply.Admitted = err == nil
	case reply.Filtered:
		err = r.changeRules(request)
	}
	if err != nil {
		reply.Problem = err.Error()
	}

	// A new rule may have decided a question about a host.
	r.Queue.DropDecided()
	reply.Questions = r.Queue.Waiting()
	return reply
}

// admit hands a command's connection to the box's first process, which opens a shell on it.
func (r *Run) admit(conn *net.UnixConn) error {
	socket, err := conn.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	r.Log(runlog.Event{Kind: runlog.Visited})
	return r.Box.Admit(socket)
}

// changeRules applies every rule that it can, and returns one error for the others.
func (r *Run) changeRules(request Request) error {
	var problems []string
	for _, host := range request.Allow {
		if err := r.allowHost(host); err != nil {
			problems = append(problems, err.Error())
		}
	}
	for _, host := range request.Deny {
		if err := r.denyHost(host); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(problems), "; "))
}

func (r *Run) allowHost(host string) error {
	rule, err := netrule.ParseLive(host)
	if err != nil {
		return err
	}
	r.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "allow", Allows: true})
	return r.Net.Allow(rule)
}

func (r *Run) denyHost(host string) error {
	rule, err := netrule.ParseLive(host)
	if err != nil {
		return err
	}
	r.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "deny"})
	r.Net.Deny(rule)
	return nil
}
