package session

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/broker"
	"boxenv/internal/guest"
	"boxenv/internal/runlog"
)

// Visit opens a shell in a running box, and returns its exit status.
func (s *Session) Visit(typed, shell string) (int, error) {
	state, id, err := s.FindRunning(typed)
	if err != nil {
		return 0, err
	}
	socket, err := broker.Visit(broker.In(state), id)
	if err != nil {
		return 0, fmt.Errorf("cannot open a shell in run %s: %w", id, err)
	}
	defer socket.Close()
	start, visit := runlog.Summarise(runlog.In(state), id).Start, guest.Visit{Shell: shell}
	if hostfs.Within(s.Host.Dir, start.Root()) {
		visit.Dir = s.Host.Dir
	}
	if size, err := unix.IoctlGetWinsize(0, unix.TIOCGWINSZ); err == nil {
		visit.Term, visit.Size = cmp.Or(s.Host.Env["TERM"], "dumb"), *size
	}
	streams, err := visit.Begin(socket)
	if err != nil {
		return 0, err
	}
	s.Say(fmt.Sprintf("in the box of %s in %s · %s · network %s", start.Command, start.Project, start.Access, start.Network))
	finish, err := attach(streams)
	if err != nil {
		return 0, err
	}
	status, err := visit.Await(socket)
	if finish(); err != nil {
		return 0, errors.New("run " + id + " has ended, and this shell with it")
	}
	return status, nil
}

// attach joins boxenv's standard streams to a visit's. finish shows the rest of the output, and restores the terminal.
func attach(streams []*os.File) (finish func(), err error) {
	restore, input, outputs := func() {}, streams[0], streams[1:]
	if len(streams) == 1 {
		if restore, err = lendTerminal(input); err != nil {
			return nil, err
		}
		outputs = streams
	}
	go func() {
		_, _ = io.Copy(input, os.Stdin)
		input.Close()
	}()
	var copying sync.WaitGroup
	ended := make(chan struct{})
	for i, from := range outputs {
		copying.Go(func() { drain([]*os.File{os.Stdout, os.Stderr}[i], from, ended) })
	}
	return func() { close(ended); copying.Wait(); restore() }, nil
}

// drain copies until the shell has ended and what it wrote is out. What it left running may never close the stream.
func drain(to, from *os.File, ended <-chan struct{}) {
	const buffered = 256 << 10 // more than a pipe or a terminal holds
	fd, left := int32(from.Fd()), buffered
	for chunk := make([]byte, 32<<10); left > 0; {
		over := false
		select {
		case <-ended:
			over = true
		default:
		}
		if ready, err := unix.Poll([]unix.PollFd{{Fd: fd, Events: unix.POLLIN}}, 50); ready <= 0 {
			if over && err == nil {
				return
			}
			continue
		}
		n, err := from.Read(chunk)
		if _, writeErr := to.Write(chunk[:n]); err != nil || writeErr != nil {
			return
		} else if over {
			left -= n
		}
	}
}

// lendTerminal passes every key and change of size on to a terminal in a box.
func lendTerminal(inner *os.File) (restore func(), _ error) {
	saved, err := term.MakeRaw(0)
	if err != nil {
		return nil, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGWINCH, unix.SIGTERM, unix.SIGHUP)
	restore = func() { _ = term.Restore(0, saved) }
	go func(fd int) {
		for sig := range signals {
			if sig != unix.SIGWINCH {
				restore()
				os.Exit(128 + int(sig.(unix.Signal)))
			} else if size, err := unix.IoctlGetWinsize(0, unix.TIOCGWINSZ); err == nil {
				_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size)
			}
		}
	}(int(inner.Fd()))
	return restore, nil
}
