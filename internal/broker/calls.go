package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"boxenv/internal/base/message"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/netrule"
)

// These limit what a box's calls may cost. The sizes are in bytes.
const (
	maxCall         = 32 << 10
	maxSubject      = 4096
	maxWhy          = 500
	callsEachMinute = 240
)

// caller is the connection of one call from a box. Nothing that it sends is trusted.
type caller struct {
	conn *net.UnixConn
	// from lists the inner boxes that the caller is in, outermost first. It is empty for the box itself.
	from netrule.Inner
}

// serveCalls answers the calls from the box, or from the inner box that from describes, until calls is closed.
func (r *Run) serveCalls(ctx context.Context, calls net.Listener, from netrule.Inner) {
	r.server.Serve(calls, func(conn net.Conn) {
		// An inner box has made its listener itself, so it could be of any kind.
		if local, ok := conn.(*net.UnixConn); ok {
			r.serveCall(ctx, caller{conn: local, from: from})
		}
	})
}

// serveCall answers one call. If the call fails, its last reply says why.
func (r *Run) serveCall(ctx context.Context, c caller) {
	cancelClosing := context.AfterFunc(ctx, func() { c.conn.Close() })
	defer cancelClosing()

	if err := r.carryOut(ctx, c); err != nil {
		c.reply(hostcall.Reply{Problem: r.Queue.Redact(err.Error())})
	}
}

// carryOut reads a call and does what it asks. Unless it returns an error, it has sent the last reply.
// No kind of call answers a request: only the user does, through the run's other socket.
func (r *Run) carryOut(ctx context.Context, c caller) error {
	call, err := r.readCall(c)
	if err != nil {
		return err
	}
	subject := string(call.Subject)

	if call.Kind == hostcall.Program {
		return r.serveInner(ctx, c, subject)
	}
	if len(c.from) > 0 {
		return errors.New(c.from[len(c.from)-1].Program + " runs in an inner box, which cannot call on the host")
	}

	var reply hostcall.Reply
	switch call.Kind { //nolint:exhaustive // Every other kind is a request.
	case hostcall.Fetch, hostcall.Push:
		return r.Git.serve(ctx, c, call.Kind, subject)
	case hostcall.Browse:
		err = r.browse(subject)
	case hostcall.Status, hostcall.Explain, hostcall.Held:
		reply.Data, err = r.Describe(call)
	default:
		// Request refuses a kind that it does not know.
		reply.Text, err = r.Request(ctx, call, c.tellWaiting)
	}
	if err != nil {
		return err
	}
	c.reply(reply)
	return nil
}

// readCall returns a call that is within the limits of time, size and rate. It takes no descriptors.
func (r *Run) readCall(c caller) (hostcall.Call, error) {
	// If the deadline cannot be set, the connection is closed, and the read fails too.
	_ = c.conn.SetReadDeadline(time.Now().Add(Timeout))

	var call hostcall.Call
	_, readErr := message.Receive(c.conn, message.Limit{Bytes: maxCall}, &call)

	// Each install and each commit makes one of the routine calls, and neither reaches the user. Every other
	// connection counts towards the rate, even one that sent nonsense.
	isRoutine := call.Kind == hostcall.Program || call.Kind == hostcall.Held
	if !isRoutine && !r.calls.take(callsEachMinute) {
		return call, fmt.Errorf("a box may call on the host only %d times a minute", callsEachMinute)
	}

	// A URL to browse has a limit of its own.
	subjectTooLong := len(call.Subject) > maxSubject && call.Kind != hostcall.Browse
	if readErr != nil || subjectTooLong {
		return call, fmt.Errorf("that is too long, or no request; a reason may have %d bytes", maxWhy)
	}
	if len(call.Why) > maxWhy {
		return call, fmt.Errorf("--why takes at most %d bytes", maxWhy)
	}
	return call, nil
}

// reply sends a reply, and leaves the connection with no deadline. Errors are dropped: they mean that the caller is
// gone or does not read, and there is nobody else to tell.
func (c caller) reply(reply hostcall.Reply) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(Timeout))
	_ = message.Send(c.conn, reply)
	_ = c.conn.SetDeadline(time.Time{})
}

// tellWaiting tells the caller that the user has been asked.
func (c caller) tellWaiting(q Question) {
	c.reply(hostcall.Reply{Waiting: waitingFor(q)})
}

// beginStream accepts a fetch or a push, and returns the stream for git's own protocol. The wrapper hides the
// connection's other methods, so that it is only ever read and written.
func (c caller) beginStream() io.ReadWriter {
	c.reply(hostcall.Reply{})
	return struct{ io.ReadWriter }{c.conn}
}

func waitingFor(q Question) string {
	const format = "waiting up to %.0f minutes for the user to run `boxenv answer %s` on the host"
	return fmt.Sprintf(format, Patience.Minutes(), q.ID)
}
