// Package broker is all that a box or a command may ask of a run. A box asks through a socket of its own (calls.go).
// Commands ask, and the user answers, through one in boxenv's state folder, which no box can see, whatever its network.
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
	"boxenv/internal/network/proxy"
	"boxenv/internal/network/relay"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
	"boxenv/internal/wall"
)

// Run is the run that is asked.
type Run struct {
	Box    wall.Box
	Net    *network.Network
	Desk   *Desk
	Git    *Git
	Inners []plan.Inner
	Log    func(runlog.Event)
	Browse func(url string) error
	Stop   func(why error)
	// Request returns once the box has what it asks for, and says what that is.
	Request func(ctx context.Context, call hostcall.Call, posted func(Question)) (string, error)
	// Describe answers status, explain and which files are held, in JSON.
	Describe func(hostcall.Call) ([]byte, error)

	pages, calls rate
	server       relay.Server
	inners       atomic.Int32
}

// Serve answers the box, and commands that name the run's ID, until stop is called.
func (r *Run) Serve(state, id string) (stop func(), err error) {
	calls, err := net.FileListener(r.Box.Calls())
	if err != nil {
		return nil, err
	}
	unlisten, err := Listen(In(state), id, r.answer)
	if err != nil {
		calls.Close()
		return nil, fmt.Errorf("cannot make this run's control socket: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.server = relay.NewServer()
	go r.serveCalls(ctx, calls, nil)
	return func() { unlisten(); calls.Close(); cancel(); r.Git.wait() }, nil
}

func (r *Run) answer(request Request) Reply {
	reply := Reply{Filtered: r.Net.Mode.Filtered(), Open: r.Net.Mode == netrule.Open, PID: r.Box.PID()}
	if request.Stop {
		r.Stop(errors.New("this run was stopped from " + cmp.Or(request.By, "`boxenv watch`")))
	}
	var err error
	switch {
	case request.Answer.ID != "":
		err = r.Desk.Answer(request.Answer)
	case request.Shell:
		err = r.admit(request.conn)
		reply.Admitted = err == nil
	case reply.Filtered:
		reply.Problem = r.changeRules(request)
	}
	if err != nil {
		reply.Problem = err.Error()
	}
	r.Desk.Review()
	reply.Questions = r.Desk.Waiting()
	return reply
}

func (r *Run) admit(conn *net.UnixConn) error {
	socket, err := conn.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	r.Log(runlog.Event{Kind: runlog.Visited})
	return r.Box.Admit(socket)
}

func (r *Run) changeRules(request Request) string {
	var problems []string
	for i, host := range slices.Concat(request.Allow, request.Deny) {
		rule, err := netrule.Parse(host, proxy.Live)
		if err == nil && i < len(request.Allow) {
			r.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "allow"})
			err = r.Net.Allow(rule)
		} else if err == nil {
			r.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "deny"})
			r.Net.Deny(rule)
		}
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	return strings.Join(slices.Compact(problems), "; ")
}
