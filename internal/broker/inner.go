package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"boxenv/internal/base/message"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/plan"
)

// maxInners is how many inner boxes a box may have at once.
const maxInners = 128

// socketsLimit bounds the message with which an inner box hands over its sockets.
var socketsLimit = message.Limit{Bytes: 16, Files: 32}

// serveInner answers on the sockets of a program's inner box, until the call ends. Anything in the box can make this
// call, and gains nothing by it: the program's rules apply on top of those that the caller was under already.
func (r *Run) serveInner(ctx context.Context, c caller, program string) error {
	count := r.inners.Add(1)
	defer r.inners.Add(-1)
	if count > maxInners {
		return fmt.Errorf("a box may have only %d inner boxes at once", maxInners)
	}

	at := slices.IndexFunc(r.Inners, func(one plan.Inner) bool { return one.Name == program })
	if at < 0 {
		return errors.New("there is no rule for that program")
	}
	inner := append(slices.Clip(c.from), r.Inners[at].Net)
	c.reply(hostcall.Reply{})

	// A message that cannot be read brings no sockets, and the inner box then has no network.
	sockets, _ := message.Receive(c.conn, socketsLimit, &hostcall.Sockets{})

	ctx, stopServing := context.WithCancel(ctx)
	defer stopServing()
	serveCalls := func(calls net.Listener) { r.serveCalls(ctx, calls, inner) }
	for _, socket := range sockets {
		r.Net.ServeInner(ctx, socket, inner, serveCalls)
	}

	// The inner box keeps the call open for as long as it lives.
	_, _ = io.Copy(io.Discard, c.conn)
	return nil
}
