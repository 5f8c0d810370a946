package link

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/guest/treesync"
)

// goodbyePatience is how long the remote end may take to confirm that it has freed its copy of the trees.
const goodbyePatience = 2 * time.Second

// LocalEnd says what the local end is to do. It is on a command line, so it contains no secret.
type LocalEnd struct {
	// Place is the remote side, as the user knows it.
	Place string
	// Carrier is the command that starts the remote end. It is nil if Pipes lead to one that runs already.
	Carrier []string
	// Pipes are the descriptors from which to read the stream, and to which to write it.
	Pipes []int
	// Program is the Program of the real job. Job sets it.
	Program string
	// Drop names the variables that stay here.
	Drop []string

	// Trees are the folders to copy to another machine. They are nil under gVisor, and the remaining fields unused.
	Trees treesync.Trees
	// Memory lists the files that must not reach that machine's disk.
	Memory []string
	// Limit is the most bytes that may come back.
	Limit int64
	// TicketFile exists, and contains Ticket, for as long as the machine has work that the trees here lack.
	TicketFile string
	Ticket     []byte
	// UntouchedFile is created if the machine turns out to have changed nothing.
	UntouchedFile string
	// Fetch runs no command, and only brings back the work of an earlier run.
	Fetch bool
}

// Job returns the job for a box here that has the remote end run inner. self is boxenv's path in the box.
func (l LocalEnd) Job(self string, inner guest.Job) guest.Job {
	l.Program = inner.Program
	return guest.Job{
		Args:  slices.Concat([]string{self, localArgument, Encode(l)}, inner.Args),
		Env:   inner.Env,
		Dir:   inner.Dir,
		Pipes: l.Pipes,
	}
}

// runLocalEnd is the whole life of the local end. It returns the command's exit status.
func runLocalEnd(encoded string, command []string) (int, error) {
	var l LocalEnd
	if err := Decode(encoded, &l); err != nil {
		return 0, err
	}
	stream, carrier, err := l.connect()
	if err != nil {
		return 0, err
	}
	session, err := localSession(stream)
	if err != nil {
		return 0, err
	}

	status, err := l.run(session, command)
	if err == nil {
		return status, nil
	}

	wasCut := session.IsClosed() || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	switch {
	case !wasCut:
		return 0, err
	case carrier == nil:
		return 0, fmt.Errorf("the connection to %s has ended", l.Place)
	}
	return 0, fmt.Errorf("the connection to %s has ended: %s", l.Place, carrier.lastWords())
}

// connect returns the stream to the remote end, and the carrier if it has started one.
func (l LocalEnd) connect() (pipes, *carrier, error) {
	if l.Carrier != nil {
		stream, carrier, err := startCarrier(l.Carrier)
		if err != nil {
			return pipes{}, nil, fmt.Errorf("cannot start %s: %w", l.Place, err)
		}
		return stream, carrier, nil
	}

	for _, fd := range l.Pipes {
		unix.CloseOnExec(fd)
		// Closing a file ends a read that is waiting only if the file does not block.
		_ = unix.SetNonblock(fd, true)
	}
	from := os.NewFile(uintptr(l.Pipes[0]), "remote end")
	to := os.NewFile(uintptr(l.Pipes[1]), "remote end")
	return pipes{from, to}, nil, nil
}

// run sends the trees if there are any, runs the command, and brings its work back. Wherever that is cut short,
// either the command has not started, or both sides know that the remote one has work to bring back.
func (l LocalEnd) run(session *yamux.Session, command []string) (int, error) {
	if l.Trees == nil {
		return l.attend(session, command)
	}

	stream, err := openStream(session, forFiles)
	if err != nil {
		return 0, err
	}
	wire := treesync.NewWire(stream)

	status := 0
	if !l.Fetch {
		if err := l.sendTrees(wire); err != nil {
			return 0, err
		}
		status, err = l.attend(session, command)
		if err != nil {
			return 0, err
		}
	}
	if err := l.takeWork(wire); err != nil {
		return 0, err
	}

	// The work is safe here, so the remote end may free its copy. If it does not hear this, it does so later.
	_ = stream.SetDeadline(time.Now().Add(goodbyePatience))
	if err := wire.EndTurn(); err == nil {
		_ = wire.AwaitEmptyTurn()
	}
	return status, nil
}

// sendTrees copies the trees. It writes the ticket once the remote end has marked its copy as this run's.
func (l LocalEnd) sendTrees(wire *treesync.Wire) error {
	if err := l.Trees.Send(wire); err != nil {
		return err
	}
	if err := wire.AwaitEmptyTurn(); err != nil {
		return err
	}
	return store.Write(l.TicketFile, l.Ticket, 0o600)
}

// takeWork brings back what has changed on the machine, and tells the user what has not come.
func (l LocalEnd) takeWork(wire *treesync.Wire) error {
	taken, err := l.Trees.Take(wire, l.Limit)
	if _, isTooMuch := errors.AsType[*treesync.LimitError](err); isTooMuch {
		const format = "%s's work does not fit: %w; that is machines.%[1]s.limit, or half of your free disk"
		return fmt.Errorf(format, l.Place, err)
	}
	if err != nil {
		return fmt.Errorf("cannot bring the work back from %s: %w", l.Place, err)
	}
	if err := l.saveWork(taken); err != nil {
		return err
	}

	if len(taken.Refused) > 0 {
		const format = "not taken from %s, since git could run it or a box may not write it: %s"
		say(fmt.Sprintf(format, l.Place, strings.Join(taken.Refused, ", ")))
	}
	if len(taken.Ignored) > 0 {
		say("what git ignores stays on " + l.Place + ": " + strings.Join(taken.Ignored, ", "))
	}
	return nil
}

// saveWork puts the work on the disk, and only then removes the ticket. While the ticket is there, the draft does not
// count as whole, and the machine keeps its copy.
func (l LocalEnd) saveWork(taken treesync.Taken) error {
	if taken.Changed {
		if err := syncDisk(l.Trees[0].Path); err != nil {
			return fmt.Errorf("cannot save the work from %s, which keeps it for now: %w", l.Place, err)
		}
	} else if err := os.WriteFile(l.UntouchedFile, nil, 0o600); err != nil {
		return err
	}
	return store.Remove(l.TicketFile)
}

// syncDisk writes out the whole file system that contains dir.
func syncDisk(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}
