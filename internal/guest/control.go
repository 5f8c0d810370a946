package guest

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// Control is the outer end of the control socket of a box's first process. That process ends when the socket closes,
// and so a box never outlives the process that has its Control.
type Control struct {
	socket *os.File
}

// NewControl returns both ends of a control socket. The caller passes the file to the first process, and then
// closes it.
func NewControl() (*Control, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	control := &Control{socket: os.NewFile(uintptr(pair[0]), "control")}
	return control, os.NewFile(uintptr(pair[1]), "control"), nil
}

// Start has the box start a job, and closes this process's copies of the job's Pipes. The guest keeps boxFile open
// for as long as anything runs in the box; it is the journal's, or nil for a run that has none.
//
// From here until AllowStops, boxenv stops only through Suspend.
func (c *Control) Start(job Job, boxFile *os.File) (Report, error) {
	ignoreStops()

	start, err := newStartMessage(job)
	if err != nil {
		return Report{}, err
	}
	fds := slices.Clone(job.Pipes)
	if boxFile != nil {
		fds = append(fds, int(boxFile.Fd()))
	}
	if err := message.Send(c.socket, start, fds...); err != nil {
		return Report{}, err
	}

	// While boxenv has a pipe open, its other end does not see the command close it.
	for _, fd := range job.Pipes {
		unix.Close(fd)
	}

	var reply reportMessage
	if _, err := message.Receive(c.socket, fromGuest, &reply); err != nil {
		return Report{}, err
	}
	return reply.report(), nil
}

// Signal passes a signal to the command. SIGCONT lets a frozen box go on.
func (c *Control) Signal(sig os.Signal) {
	number, _ := sig.(syscall.Signal)
	// This fails only if the box has just ended.
	_ = message.Send(c.socket, signalMessage{Signal: number})
}

// Frozen waits until the command has stopped and the box with it, and returns the signal that stopped it. The box
// stays frozen until it is sent SIGCONT.
//
// Once the box has ended, the signal is 0. If the status is then not nil, it is the command's, and nothing but the
// guest is left in the box. If it is nil, the caller has to wait for the guest's exit.
func (c *Control) Frozen() (by syscall.Signal, status *int) {
	c.continueOnInput()
	for {
		var e event
		if _, err := message.Receive(c.socket, fromGuest, &e); err != nil {
			return 0, nil
		}
		// The only purpose of RanWhileFrozen was to wake this process.
		if !e.RanWhileFrozen {
			return e.StoppedBy, e.Exited
		}
	}
}

// continueOnInput has the kernel send this process SIGCONT whenever the guest says something or ends. So a suspended
// boxenv wakes up if anything runs in its box. None of these calls can fail on an open socket.
func (c *Control) continueOnInput() {
	fd := c.socket.Fd()
	_, _ = unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGCONT))
	_, _ = unix.FcntlInt(fd, unix.F_SETOWN, os.Getpid())
	_, _ = unix.FcntlInt(fd, unix.F_SETFL, unix.O_ASYNC)
}

// isQuiet reports whether the socket is known to have nothing to read.
func (c *Control) isQuiet() bool {
	input := []unix.PollFd{{Fd: int32(c.socket.Fd()), Events: unix.POLLIN}}
	ready, err := unix.Poll(input, 0)
	return err == nil && ready == 0
}

// Kill ends the box, by shutting the socket down. Unlike Close, that also ends a call of Frozen that is waiting.
func (c *Control) Kill() {
	// These calls fail only if the socket is closed already, which has ended the box too.
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		_ = unix.Shutdown(int(fd), unix.SHUT_RDWR)
	})
}

// Close releases the socket.
func (c *Control) Close() {
	c.socket.Close()
}
