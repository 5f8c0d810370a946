package launch

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/inside"
	"boxenv/internal/limit"
)

// grace is how long a command that is asked to end may take.
const grace = 3 * time.Second

// supervise runs job in a box and passes signals to it. The box stays in this
// process's group, so resizing, Ctrl-C, Ctrl-Z and pipelines work as on the host.
func (l Launch) supervise(spec bwrap.Spec, job inside.Job, net *network, limits *limit.Group) (int, error) {
	if err := keepDescriptorsOut(); err != nil {
		return 0, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, os.NewSyscallError("socketpair", err)
	}
	control, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer control.Close()
	spec.Files = []*os.File{theirs, cmp.Or(l.Stderr, os.Stderr), nil}
	if job.Witness = l.Guard != nil; job.Witness {
		spec.Files[2] = l.Guard.Witness()
	}
	watch, err := l.newWatch()
	if err != nil {
		return 0, errors.Join(err, theirs.Close())
	}
	cmd, err := bwrap.Command(l.Bwrap, spec)
	if err != nil {
		return 0, errors.Join(err, theirs.Close())
	}
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, &complaints

	// A signal mask belongs to one thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	terminal := saveTerminal()
	defer terminal.takeBack()
	signals := inside.Catch()
	if err := errors.Join(start(cmd), cmd.Close(), theirs.Close()); err != nil {
		return 0, fmt.Errorf("cannot start bubblewrap: %w", err)
	}
	var report inside.Report
	kill := func() { // The box ends when the socket closes.
		if socket, err := control.SyscallConn(); err == nil {
			_ = socket.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
		}
	}
	box, handErr := inside.ReceiveHandles(control)
	if handErr == nil {
		defer box.Close()
		if err := errors.Join(limits.Admit(box.PID), net.attach(box)); err != nil {
			kill()
			_ = cmd.Wait()
			return 0, err
		}
		watch.start(box.Mounts, kill)
		handErr = gob.NewEncoder(control).Encode(job)
	}
	if handErr == nil {
		handErr = gob.NewDecoder(control).Decode(&report)
	}
	if handErr == nil {
		net.pid.Store(int64(box.PID))
		go relay(signals, control)
	}
	var ended atomic.Pointer[error]
	end := func(why error) {
		ended.CompareAndSwap(nil, &why)
		_, _ = control.Write([]byte{byte(unix.SIGTERM)})
		time.AfterFunc(grace, kill)
	}
	if net.end.Store(&end); l.Plan.Limits.Time > 0 {
		defer time.AfterFunc(l.Plan.Limits.Time, func() { end(errors.New("this run reached limits.time, and was stopped")) }).Stop()
	}
	waitErr := cmd.Wait()
	if err := cmp.Or(watch.stop(), *cmp.Or(ended.Load(), new(error))); err != nil {
		terminal.reset()
		return 0, err
	}
	switch {
	case handErr != nil && len(signals) > 0:
		return 128 + int(number(<-signals)), nil
	case handErr != nil:
		return 0, &bwrap.SetupError{Output: complaints.String()}
	case report.Status != 0:
		return 0, &StartError{report}
	case cmd.ProcessState == nil:
		return 0, waitErr
	}
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return inside.ExitStatus(status), nil
}

// start starts bubblewrap with the relayed signals blocked. Ctrl-C would otherwise kill it, and the box with it.
func start(cmd *bwrap.Cmd) error {
	if err := inside.Mask(unix.SIG_BLOCK, inside.Relayed...); err != nil {
		return err
	}
	return errors.Join(cmd.Start(), inside.Mask(unix.SIG_UNBLOCK, inside.Relayed...))
}

func relay(signals <-chan os.Signal, control *os.File) {
	for sig := range signals {
		if _, err := control.Write([]byte{number(sig)}); err != nil {
			return
		}
	}
}

func number(sig os.Signal) byte {
	n, _ := sig.(syscall.Signal)
	return byte(n)
}

// keepDescriptorsOut stops what the shell left open from reaching the box: an open folder is a way out of it.
func keepDescriptorsOut() error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		var stat unix.Stat_t
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		} else if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			return fmt.Errorf("descriptor %d is a folder, which would lead out of the box", fd)
		}
	}
	return nil
}
