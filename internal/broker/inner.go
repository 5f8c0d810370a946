package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
)

// What a box's inner boxes may cost.
const (
	maxInners  = 128 // at once
	maxSockets = 32  // of each
)

// serveInner answers on the sockets of a program's inner box, until the call ends. Whoever calls, they get less than they had.
func (r *Run) serveInner(ctx context.Context, conn net.Conn, around netrule.Inner, program string, agree func()) error {
	at := slices.IndexFunc(r.Inners, func(one plan.Inner) bool { return one.Name == program })
	call, isLocal := conn.(*net.UnixConn)
	defer r.inners.Add(-1)
	if r.inners.Add(1) > maxInners {
		return fmt.Errorf("a box may have only %d inner boxes at once", maxInners)
	} else if at < 0 || !isLocal {
		return errors.New("there is no rule for that program")
	}
	agree()
	rights := make([]byte, unix.CmsgSpace(4*maxSockets))
	_, size, _, _, _ := call.ReadMsgUnix(make([]byte, 1), rights) // Then there are none.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	inner := append(slices.Clip(around), r.Inners[at].Net)
	for _, socket := range guest.FilesIn(rights[:max(size, 0)]) {
		r.Net.ServeInner(ctx, socket, inner, func(calls net.Listener) { r.serveCalls(ctx, calls, inner) })
	}
	_, _ = io.Copy(io.Discard, conn)
	return nil
}
