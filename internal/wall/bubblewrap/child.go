package bubblewrap

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// call is a system call for a child to make.
type call struct {
	number   uintptr
	first    *uintptr // so that it can be the result of an earlier call
	rest     [4]uintptr
	harmless uintptr // a result that counts as no failure
	result   uintptr
	next     *call
}

func (c *call) failure() error {
	if number := -int(c.result); number > 0 && c.result != c.harmless {
		return syscall.Errno(number)
	}
	return nil
}

// startChild starts a process that makes a list of calls, and exits at its end or at the first that fails. It shares this one's
// descriptors, and its memory too, since a copy would cost more than the calls. So it is written in assembly, and uses no stack.
// The result is its ID, or an errno below zero.
func startChild(first *call, flags uintptr) int

// inChild has such a process make the calls. It takes no signal, since a handler of Go's could not run there.
func inChild(first *call) error {
	runtime.LockOSThread()
	all, saved := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	pid, err := 0, unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved)
	if err == nil {
		pid = startChild(first, unix.CLONE_VM|unix.CLONE_FILES|uintptr(unix.SIGCHLD))
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &saved, nil) // The same call has just worked.
	}
	if runtime.UnlockOSThread(); pid <= 0 {
		return errors.Join(err, syscall.Errno(-pid))
	}
	defer runtime.KeepAlive(first)
	var status syscall.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if err == nil && status != 0 {
		return fmt.Errorf("the process that mounts was ended by signal %d", status.Signal())
	}
	return err
}
