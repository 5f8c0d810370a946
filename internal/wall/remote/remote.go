// Package remote is the wall that runs the command on another machine.
//
// An ordinary box here, on a draft, stands for that machine. Its command is the local end of a link, which sends the
// files, takes the work back, and makes every connection. That is the boundary: the machine is not trusted, and can
// do no more than a box can. Outside that box, boxenv reads only a few bounded lines from the machine.
//
// connection.go and install.go start boxenv on the machine. machine.go and slot.go are what it does there.
package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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

const (
	// ticketDir is where the box here has the draft's folder for its ticket.
	ticketDir = "/run/boxenv/away"
	// readyPatience is how long the machine may take to make its box.
	readyPatience = time.Minute
	// firstPipeFD is the lowest number for one of a job's Pipes. The guest uses those below it.
	firstPipeFD = 5
)

// Wall makes one box, for the machine at the other end of Connection. The embedded wall makes the box here.
type Wall struct {
	wall.Wall

	Connection *Connection
	// Transfer says what the machine takes from the box here.
	Transfer plan.MachineCopy
	// Draft takes the work that comes back.
	Draft *draft.Draft
	// Ticket names this run's work, and the project's copy on the machine.
	Ticket draft.Ticket
	// Pending lists the tokens of all work that is still to be fetched from the machine.
	Pending []string
	// Fetch runs no command, and only brings the ticket's work back.
	Fetch bool
}

// request is what boxenv on the machine needs to know. It contains no secret.
type request struct {
	Transfer plan.MachineCopy
	// Key names the project, and Token this run's work.
	Key, Token string
	// Pending and Fetch are those of Wall.
	Pending []string
	Fetch   bool
	// Unboxed says that the machine makes no box, and is itself the only wall.
	Unboxed bool
	Limits  policy.Limits
}

// Make implements wall.Wall. The machine makes its box while the one here is made.
func (w Wall) Make(p plan.Plan, stderr *os.File) (wall.Box, error) {
	w.sendRequest(p.Limits)

	dir, err := w.Draft.MachineDir()
	if err != nil {
		return nil, err
	}
	p.Mounts = append(slices.Clone(p.Mounts), plan.Mount{Kind: plan.HostWritable, Path: ticketDir, Source: dir})
	// The limits are for the real command, so the machine enforces them.
	p.Limits = policy.Limits{}

	local, err := w.Wall.Make(p, stderr)
	if err != nil {
		return nil, err
	}
	return box{Box: local, wall: w}, nil
}

// sendRequest returns no error: if the machine is gone, Ready says so.
func (w Wall) sendRequest(limits policy.Limits) {
	c := w.Connection

	// Both files are pipes, which take deadlines.
	deadline := time.Now().Add(readyPatience)
	_ = c.in.SetDeadline(deadline)
	_ = c.out.SetDeadline(deadline)

	line := link.Encode(request{
		Transfer: w.Transfer,
		Key:      w.Ticket.Key,
		Token:    w.Ticket.Token,
		Pending:  w.Pending,
		Fetch:    w.Fetch,
		Unboxed:  c.Unboxed,
		Limits:   limits,
	})
	_, _ = io.WriteString(c.in, line+"\n")
}

// box is the box here, which stands for the machine.
type box struct {
	wall.Box

	wall Wall
}

// Ready waits for both boxes.
func (b box) Ready() error {
	if err := b.Box.Ready(); err != nil {
		return err
	}

	c := b.wall.Connection
	switch c.readAnswer() {
	case answerReady:
		return nil
	case answerNoBox:
		c.Close()
		command := policy.Command("machines."+c.Name+".box", "false")
		return ui.WithHint(errors.New(c.Name+" cannot make a box"),
			"install bubblewrap there; or to have that machine be the only wall, run "+command)
	case answerLost:
		name := b.wall.Draft.Name
		return ui.WithHint(fmt.Errorf("%s does not have the work of draft %s", c.Name, name),
			"check that its `connect` leads where it did; if the work is gone, run `boxenv draft discard "+name+"`")
	}
	return c.fail()
}

// Start gives the connection to the link's local end, which has the machine run the job.
func (b box) Start(job guest.Job, boxFile *os.File) error {
	w := b.wall
	c := w.Connection
	c.postponeLines()

	from, err := detach(c.out)
	if err != nil {
		return err
	}
	to, err := detach(c.in)
	if err != nil {
		return err
	}

	local := link.LocalEnd{
		Place:         c.Name,
		Pipes:         []int{from, to},
		Drop:          w.Transfer.Drop,
		Trees:         w.Transfer.Trees,
		Memory:        w.Transfer.Memory,
		Limit:         c.Limit,
		TicketFile:    ticketDir + "/" + draft.TicketFile,
		Ticket:        w.Ticket.Encode(),
		UntouchedFile: ticketDir + "/" + draft.UntouchedFile,
		Fetch:         w.Fetch,
	}
	return b.Box.Start(local.Job(plan.Self, job), boxFile)
}

// detach closes a file, and returns a copy of its descriptor that can be one of a job's Pipes.
func detach(file *os.File) (int, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, firstPipeFD)
	if err != nil {
		file.Close()
		return 0, err
	}
	if err := file.Close(); err != nil {
		unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

func (b box) Admit(*os.File) error {
	return errors.New("it runs on " + b.wall.Connection.Name)
}
