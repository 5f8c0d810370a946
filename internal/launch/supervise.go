package launch

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/guest"
	"boxenv/internal/home"
	"boxenv/internal/wall/limit"
)

// grace is how long a command that is asked to end may take.
const grace = 3 * time.Second

// running is a box that has been started. It stays in this process's group,
// so resizing, Ctrl-C, Ctrl-Z and pipelines work as on the host.
type running struct {
	cmd        *bwrap.Cmd
	control    *os.File
	complaints bytes.Buffer
	signals    chan os.Signal
	stopped    atomic.Pointer[error] // why boxenv has ended it
}

// errNoAnswer stands for a box that ended before its command could start.
var errNoAnswer = errors.New("the box gave no answer")

// supervise runs the command in a box and passes signals to it.
func (l Launch) supervise(spec bwrap.Spec, boxHome *home.Home, limits *limit.Group, watch *watch) (int, error) {
	var beside services
	defer beside.stop()
	terminal := saveTerminal()
	defer terminal.takeBack()
	r, err := l.start(spec)
	if err != nil {
		return 0, err
	}
	defer r.control.Close()
	var box *guest.Handles
	if err = beside.start(l, boxHome); err == nil && l.Ready != nil {
		watch.guard, err = l.Ready()
	}
	if err == nil {
		// Until here a signal ends boxenv, as it should during a long wait for the keyring or the checkpoint.
		if r.signals = guest.Catch(); l.Announce != nil {
			l.Announce()
		}
		box, err = r.open(&beside, limits)
	}
	if box != nil {
		defer box.Close()
	}
	if err == nil && len(r.signals) > 0 {
		err = errNoAnswer
	}
	if err == nil {
		watch.start(box.Mounts, r.kill)
		err = r.run(beside.job, watch.guard, beside.net, l.Plan.Limits.Time)
	}
	wait := sync.OnceValue(r.cmd.Wait)
	if err != nil {
		r.kill()
	}
	// Without its last byte, the box may have processes until bubblewrap has ended.
	if n, _ := r.control.Read(make([]byte, 1)); err != nil || n == 0 {
		_ = wait()
	}
	stopped := cmp.Or(watch.stop(), *cmp.Or(r.stopped.Load(), new(error)))
	if watch.guard != nil && l.Ended != nil {
		l.Ended()
	}
	if waitErr := wait(); stopped == nil {
		return r.result(err, waitErr)
	}
	terminal.reset()
	return 0, stopped
}

// open waits until the box is made, and gives it its limits, files and network.
func (r *running) open(beside *services, limits *limit.Group) (*guest.Handles, error) {
	box, err := guest.ReceiveHandles(r.control)
	if err != nil {
		return nil, errNoAnswer
	}
	return box, errors.Join(limits.Admit(box.PID), beside.attach(box))
}

// run returns once the command has started.
func (r *running) run(job guest.Job, guard Guard, net *network, limit time.Duration) error {
	var witness *os.File
	if guard != nil {
		witness = guard.Witness()
	}
	report, err := guest.Start(r.control, witness, job)
	if err != nil {
		return errNoAnswer
	}
	if report.Status != 0 {
		return &StartError{report}
	}
	go func() {
		for sig := range r.signals {
			r.signal(sig)
		}
	}()
	if net.end.Store(new(r.stop)); limit > 0 {
		time.AfterFunc(limit, func() { r.stop(errors.New("this run reached limits.time, and was stopped")) })
	}
	return nil
}

func (r *running) signal(sig os.Signal) { _, _ = r.control.Write([]byte{number(sig)}) }

// stop asks the command to end, and then makes it.
func (r *running) stop(why error) {
	r.stopped.CompareAndSwap(nil, &why)
	r.signal(unix.SIGTERM)
	time.AfterFunc(grace, r.kill)
}

// kill ends the box, which watches its socket for that.
func (r *running) kill() {
	if socket, err := r.control.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
}

func (r *running) result(startErr, waitErr error) (int, error) {
	switch {
	case errors.Is(startErr, errNoAnswer) && len(r.signals) > 0:
		return 128 + int(number(<-r.signals)), nil
	case errors.Is(startErr, errNoAnswer):
		return 0, &bwrap.SetupError{Output: r.complaints.String()}
	case startErr != nil:
		return 0, startErr
	case r.cmd.ProcessState == nil:
		return 0, waitErr
	}
	status, _ := r.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return guest.ExitStatus(status), nil
}

func number(sig os.Signal) byte {
	n, _ := sig.(syscall.Signal)
	return byte(n)
}
