// Package remote is the wall that runs the command on another machine. An ordinary box here, on a draft, stands for
// that machine: it sends the files, takes the work back, and makes every connection. So the other side, which is
// not trusted, can do no more than a box can.
package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/link"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/draft"
)

// Wall makes one box, for the machine at the other end of Connection.
type Wall struct {
	wall.Wall

	Connection *Connection
	Transfer   plan.MachineCopy
	Draft      *draft.Draft
	Ticket     draft.Ticket
	Pending    []string // the tokens of all work that is still to be fetched
	Fetch      bool     // nothing runs, and the ticket's work comes back
}

// hello is what the far host needs to know. It holds no secret.
type hello struct {
	Away           plan.MachineCopy
	Key, Token     string
	Pending        []string
	Fetch, Unboxed bool
	Limits         policy.Limits
}

const (
	// awayDir is where the box here has the draft's folder for its ticket.
	awayDir = "/run/boxenv/away"
	// patience is how long the far host may take to make its box.
	patience = time.Minute
)

// Make implements wall.Wall.
func (w Wall) Make(p plan.Plan, stderr *os.File) (wall.Box, error) {
	greeting := hello{w.Transfer, w.Ticket.Key, w.Ticket.Token, w.Pending, w.Fetch, w.Connection.Unboxed, p.Limits}
	deadline := time.Now().Add(patience)
	_, _ = w.Connection.in.SetDeadline(deadline), w.Connection.out.SetDeadline(deadline) // Both are pipes.
	_, _ = io.WriteString(w.Connection.in, link.Encode(greeting)+"\n")                   // Ready says if it is gone.
	dir, err := w.Draft.MachineDir()
	if err != nil {
		return nil, err
	}
	p.Limits = policy.Limits{}
	p.Mounts = append(p.Mounts[:len(p.Mounts):len(p.Mounts)], plan.Mount{Kind: plan.HostWritable, Path: awayDir, Source: dir})
	near, err := w.Wall.Make(p, stderr)
	if err != nil {
		return nil, err
	}
	return box{near, w}, nil
}

type box struct {
	wall.Box

	w Wall
}

func (b box) Ready() error {
	if err := b.Box.Ready(); err != nil {
		return err
	}
	line, name := b.w.Connection, b.w.Connection.Name
	switch answer, _ := line.answer(); answer {
	case ready:
		return nil
	case noBox:
		line.Close()
		return ui.WithHint(errors.New(name+" cannot make a box"),
			"install bubblewrap there; or to have that machine be the only wall, run "+policy.Command("machines."+name+".box", "false"))
	case lost:
		return ui.WithHint(fmt.Errorf("%s does not have the work of draft %s", name, b.w.Draft.Name),
			"check that its `connect` leads where it did; if the work is gone, run `boxenv draft discard "+b.w.Draft.Name+"`")
	}
	return line.broken()
}

func (b box) Start(job guest.Job, boxFile *os.File) error {
	w := b.w
	order := link.Order{
		Place: w.Connection.Name, Drop: w.Transfer.Drop, Trees: w.Transfer.Trees, Memory: w.Transfer.Memory, Limit: w.Connection.Limit, Fetch: w.Fetch,
		Away: awayDir + "/" + draft.TicketFile, Ticket: w.Ticket.Encode(), Untouched: awayDir + "/" + draft.UntouchedFile,
	}
	w.Connection.hold()
	for _, pipe := range []*os.File{w.Connection.out, w.Connection.in} {
		fd, err := unix.FcntlInt(pipe.Fd(), unix.F_DUPFD_CLOEXEC, 5)
		if err != nil {
			return err
		}
		if err := pipe.Close(); err != nil {
			return err
		}
		order.Pipes = append(order.Pipes, fd)
	}
	return b.Box.Start(order.Job(plan.Self, job), boxFile)
}

func (b box) Admit(*os.File) error { return errors.New("it runs on " + b.w.Connection.Name) }
