package link

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/guest"
)

// This file is the remote end's care of the real command. It drops the errors of signals, since the process may have
// just ended, and those of copying, since the end of the link is noticed elsewhere.

const (
	// hangUpPatience is how long a command may take to end, once nobody is there to see it.
	hangUpPatience = 2 * time.Second
	// hangUpInterval is how often it is checked meanwhile.
	hangUpInterval = 5 * time.Millisecond
)

// command is the real command.
type command struct {
	// pid is its process ID, which is also that of its process group. It is 0 before and after it runs.
	pid atomic.Int64
}

// run starts a job, joins it to the local end, and returns once nothing of it is left.
func (c *command) run(j *job, streams commandStreams, events *events, tunnels *tunnels) error {
	std, err := openStandardFiles(j)
	if err != nil {
		return fmt.Errorf("cannot give the command a terminal: %w", err)
	}

	// This makes each orphan a child of this process, so that killAll finds it. Where it fails, the process is in a
	// box, which ends them all anyway.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

	pid, report := guest.Spawn(j.Job, &syscall.ProcAttr{
		Dir:   j.Dir,
		Files: []uintptr{std.inner[0].Fd(), std.inner[1].Fd(), std.inner[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: std.terminal != nil, Ctty: int(std.inner[0].Fd())},
	})
	c.pid.Store(int64(pid))
	for _, file := range std.inner {
		file.Close()
	}

	var copying sync.WaitGroup
	go std.copyInput(streams.input)
	copying.Go(func() { copyAndClose(streams.output, std.output) })
	copying.Go(func() { copyAndClose(streams.errors, std.errors) })
	go c.followEvents(events, tunnels, std.terminal)

	if pid != 0 {
		report.Status = guest.Reap(pid, func(by syscall.Signal) { events.send(event{Signal: by}) })
	}
	c.pid.Store(0)
	killAll()

	if std.terminal != nil {
		std.terminal.markEnded()
	}
	copying.Wait()
	events.send(event{Exit: &report})
	return nil
}

// copyAndClose sends one of the command's outputs to the local end. from is nil if the command has no such output.
func copyAndClose(to net.Conn, from io.Reader) {
	if from != nil {
		_, _ = io.Copy(to, from)
	}
	to.Close()
}

// followEvents acts on what the local end says, until that is gone. terminal is nil if the command has none.
func (c *command) followEvents(events *events, tunnels *tunnels, terminal *terminal) {
	for {
		e, err := events.receive()
		if err != nil {
			return
		}

		pid := int(c.pid.Load())
		switch {
		case e.Ports != nil:
			tunnels.forwardServers(e.Ports)
		case pid == 0:
			continue
		case e.Size != nil && terminal != nil:
			terminal.resize(e.Size)
			// Linux sends this signal by itself, but gVisor does not.
			_ = unix.Kill(-pid, unix.SIGWINCH)
		case isForWholeJob(e.Signal):
			_ = unix.Kill(-pid, e.Signal)
		case e.Signal != 0:
			_ = unix.Kill(pid, e.Signal)
		}
	}
}

// isForWholeJob reports whether a terminal or a shell would send a signal to every process of a job.
func isForWholeJob(sig unix.Signal) bool {
	return sig == unix.SIGINT || sig == unix.SIGQUIT || sig == unix.SIGHUP || sig == unix.SIGCONT
}

// hangUp ends a command that still runs, as the closing of its terminal would. What does not end in time is killed.
func (c *command) hangUp() {
	pid := int(c.pid.Load())
	if pid == 0 {
		return
	}

	// A stopped job acts on the first signal only after the second.
	_ = unix.Kill(-pid, unix.SIGHUP)
	_ = unix.Kill(-pid, unix.SIGCONT)

	deadline := time.Now().Add(hangUpPatience)
	for c.pid.Load() != 0 && time.Now().Before(deadline) {
		time.Sleep(hangUpInterval)
	}
	killAll()
}

// killAll kills every descendant of this process, and returns once it has no child left.
func killAll() {
	for {
		reaped, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if reaped <= 0 {
			killDescendants()
			time.Sleep(time.Millisecond)
		}
	}
}

func killDescendants() {
	// The first process of a namespace can name all the others at once.
	if os.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL)
		return
	}

	// The list starts with this process itself.
	for _, pid := range hostfs.Descendants(os.Getpid())[1:] {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}
