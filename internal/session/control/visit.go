package control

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

// Visit opens a shell in a running box, and returns the shell's exit status. typed is all or part of the run's ID.
// The shell starts in dir, if that lies in the run's project.
func (r Runs) Visit(typed, shell, dir string) (int, error) {
	state, id, err := r.Find(typed)
	if err != nil {
		return 0, err
	}
	socket, err := broker.Visit(broker.In(state), id)
	if err != nil {
		return 0, fmt.Errorf("cannot open a shell in run %s: %w", id, err)
	}
	defer socket.Close()

	start := runlog.Summarise(runlog.In(state), id).Start
	visit := guest.Visit{Shell: shell}
	if hostfs.Within(dir, start.Root()) {
		visit.Dir = dir
	}
	// Only a terminal has a size. Without one, the shell gets pipes.
	if size, err := unix.IoctlGetWinsize(unix.Stdin, unix.TIOCGWINSZ); err == nil {
		visit.Term = cmp.Or(os.Getenv("TERM"), "dumb")
		visit.Size = *size
	}

	streams, err := visit.Begin(socket)
	if err != nil {
		return 0, err
	}
	r.UI.Say(fmt.Sprintf("in the box of %s in %s · %s · network %s",
		start.Command, start.Project, start.Access, start.Network))

	detach, err := attach(streams)
	if err != nil {
		return 0, err
	}
	status, err := visit.Await(socket)
	detach()
	if err != nil {
		return 0, errors.New("run " + id + " has ended, and this shell with it")
	}
	return status, nil
}

// attach joins boxenv's standard streams to the shell's, which are either one terminal or three pipes. The function
// that it returns shows the rest of the output, and restores the user's terminal.
func attach(streams []*os.File) (detach func(), _ error) {
	isTerminal := len(streams) == 1
	if !isTerminal {
		return copyStreams(streams[0], streams[1:]), nil
	}

	restore, err := lendTerminal(streams[0])
	if err != nil {
		return nil, err
	}
	finish := copyStreams(streams[0], streams)
	return func() {
		finish()
		restore()
	}, nil
}

// copyStreams passes standard input to the shell, and its outputs to standard output and standard error. Call finish
// once the shell has ended.
func copyStreams(input *os.File, outputs []*os.File) (finish func()) {
	go func() {
		_, _ = io.Copy(input, os.Stdin) // However the copy ends, the shell's input is over.
		input.Close()
	}()

	own := []*os.File{os.Stdout, os.Stderr}
	ended := make(chan struct{})
	var copying sync.WaitGroup
	for i, output := range outputs {
		copying.Go(func() { drain(own[i], output, ended) })
	}

	return func() {
		close(ended)
		copying.Wait()
	}
}

// drain copies one of the shell's outputs, until ended is closed and all that the shell wrote is out. It cannot wait
// for the end of the stream, because a program that the shell has left running may keep that open, and write on.
func drain(to, from *os.File, ended <-chan struct{}) {
	const (
		// mostBuffered is more than a pipe or a terminal can contain. Whatever follows is not the shell's.
		mostBuffered = 256 << 10
		chunkSize    = 32 << 10
		pollMillis   = 50
	)

	fds := []unix.PollFd{{Fd: int32(from.Fd()), Events: unix.POLLIN}}
	chunk := make([]byte, chunkSize)
	copiedSinceEnd := 0
	for copiedSinceEnd < mostBuffered {
		hasEnded := isClosed(ended)
		ready, err := unix.Poll(fds, pollMillis)
		if err != nil {
			continue // A signal has interrupted the wait.
		}
		if ready == 0 && hasEnded {
			return
		}
		if ready == 0 {
			continue
		}

		n, readErr := from.Read(chunk)
		_, writeErr := to.Write(chunk[:n])
		if readErr != nil || writeErr != nil {
			return
		}
		if hasEnded {
			copiedSinceEnd += n
		}
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// lendTerminal puts the user's terminal into raw mode, so that every key reaches the terminal in the box, and passes
// each change of size on.
func lendTerminal(inner *os.File) (restore func(), _ error) {
	saved, err := term.MakeRaw(unix.Stdin)
	if err != nil {
		return nil, err
	}
	restore = func() {
		_ = term.Restore(unix.Stdin, saved) // This fails only if the terminal is gone.
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGWINCH, unix.SIGTERM, unix.SIGHUP)
	innerFd := int(inner.Fd())
	go func() {
		for sig := range signals {
			if sig == unix.SIGWINCH {
				copySize(innerFd)
				continue
			}
			// Dying of the signal would leave the user's terminal raw. The status is the one that a shell reports.
			restore()
			os.Exit(128 + int(sig.(unix.Signal)))
		}
	}()
	return restore, nil
}

// copySize gives another terminal the size of the user's. After a failure it keeps the size that it had.
func copySize(fd int) {
	size, err := unix.IoctlGetWinsize(unix.Stdin, unix.TIOCGWINSZ)
	if err != nil {
		return
	}
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size)
}
