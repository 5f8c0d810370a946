package link

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/guest"
	"boxenv/internal/guest/treesync"
)

// Order is what the near end is to do.
type Order struct {
	Place   string   // the far side, as the user knows it
	Carrier []string // the command that starts the far end, if Pipes do not lead to it
	Pipes   []int
	Program string
	Drop    []string // the variables that stay here

	// The rest is for another machine.
	Trees  treesync.Trees
	Memory []string // files that must not reach its disk
	Limit  int64    // of what comes back
	// Away is a file that exists, holding Ticket, for as long as the far side has work that the trees lack.
	Away      string
	Ticket    []byte
	Untouched string // a file to make, if nothing has come back
	Fetch     bool   // run nothing, and only bring that work back
}

// Job returns the one that has the near end carry another out.
func (o Order) Job(self string, inner guest.Job) guest.Job {
	o.Program = inner.Program
	return guest.Job{Args: slices.Concat([]string{self, nearArgument, Encode(o)}, inner.Args), Env: inner.Env, Dir: inner.Dir, Pipes: o.Pipes}
}

func (o Order) run(command []string) (status int, err error) {
	stream, finish, err := o.connect()
	if err != nil {
		return 0, err
	}
	session, err := join(stream, true)
	if err != nil {
		return 0, err
	}
	if o.Trees == nil {
		status, err = o.attend(session, command)
	} else {
		status, err = o.withFiles(session, command)
	}
	if err != nil && (session.IsClosed() || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)) {
		err = fmt.Errorf("the connection to %s has ended%s", o.Place, finish())
	}
	return status, err
}

// connect returns the stream, and what tells the carrier's last words.
func (o Order) connect() (_ pipes, lastWords func() string, _ error) {
	if o.Carrier == nil {
		for _, fd := range o.Pipes {
			unix.CloseOnExec(fd)
			_ = unix.SetNonblock(fd, true) // So that closing it ends a read.
		}
		return pipes{os.NewFile(uintptr(o.Pipes[0]), "far"), os.NewFile(uintptr(o.Pipes[1]), "far")}, func() string { return "" }, nil
	}
	var said clipped
	cmd := exec.Command(o.Carrier[0], o.Carrier[1:]...)
	// It gets no key, and no signal of the terminal's. Its own files lie where the command cannot see them.
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.WaitDelay = []string{"TMPDIR=/dev/shm"}, "/", &said, time.Second
	// runsc would otherwise start itself a second time, only to make these namespaces.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true, Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return pipes{}, nil, fmt.Errorf("cannot start %s: %w", o.Place, err)
	}
	in, err := cmd.StdinPipe()
	if err != nil {
		return pipes{}, nil, fmt.Errorf("cannot start %s: %w", o.Place, err)
	}
	if err := cmd.Start(); err != nil {
		return pipes{}, nil, fmt.Errorf("cannot start %s: %w", o.Place, err)
	}
	return pipes{out, in}, func() string {
		defer time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		return ": " + text.Clip(strings.TrimSpace(string(said)))
	}, nil
}

// clipped keeps the start of what is written to it.
type clipped []byte

func (c *clipped) Write(data []byte) (int, error) {
	*c = append(*c, data[:min(len(data), 1024-len(*c))]...)
	return len(data), nil
}

// withFiles sends the trees, runs the command, and brings its work back. Wherever that is cut short, either the command
// has not started, or both sides know that the far one has work to bring back.
func (o Order) withFiles(session *yamux.Session, command []string) (status int, err error) {
	stream, err := open(session, forFiles)
	if err != nil {
		return 0, err
	}
	wire := treesync.NewWire(stream)
	if !o.Fetch {
		if err = o.Trees.Send(wire); err == nil {
			err = wire.Await()
		}
		if err == nil {
			err = store.Write(o.Away, o.Ticket, 0o600)
		}
		if err == nil {
			status, err = o.attend(session, command)
		}
		if err != nil {
			return 0, err
		}
	}
	taken, err := o.Trees.Take(wire, o.Limit)
	if _, tooMuch := errors.AsType[*treesync.LimitError](err); tooMuch {
		return 0, fmt.Errorf("%s's work does not fit: %w; that is machines.%[1]s.limit, or half of your free disk", o.Place, err)
	} else if err != nil {
		return 0, fmt.Errorf("cannot bring the work back from %s: %w", o.Place, err)
	}
	if err := o.settle(taken); err != nil {
		return 0, err
	}
	if len(taken.Refused) > 0 {
		say("not taken from " + o.Place + ", since git could run it or a box may not write it: " + strings.Join(taken.Refused, ", "))
	}
	if len(taken.Left) > 0 {
		say("what git ignores stays on " + o.Place + ": " + strings.Join(taken.Left, ", "))
	}
	if _ = stream.SetDeadline(time.Now().Add(2 * time.Second)); wire.Over() == nil {
		_ = wire.Await() // If it has not heard, it frees its copy later.
	}
	return status, nil
}

// settle puts the work on the disk, and only then removes the ticket. While that is there, the draft does not count as
// whole, and the far side keeps its copy.
func (o Order) settle(taken treesync.Taken) error {
	if taken.Changed {
		if err := syncDisk(o.Trees[0].Path); err != nil {
			return fmt.Errorf("cannot save the work from %s, which keeps it for now: %w", o.Place, err)
		}
	} else if err := os.WriteFile(o.Untouched, nil, 0o600); err != nil {
		return err
	}
	return store.Remove(o.Away)
}

// syncDisk writes out the whole file system that holds dir.
func syncDisk(dir string) error {
	tree, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	return unix.Syncfs(int(tree.Fd()))
}

func (o Order) job(command []string) (_ *job, err error) {
	j := &job{Job: guest.Job{Program: o.Program, Args: command}, Memory: map[string][]byte{}}
	j.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(o.Drop, name)
	})
	for _, path := range o.Memory {
		if j.Memory[path], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	j.Dir, err = unix.Getwd()
	return j, err
}
