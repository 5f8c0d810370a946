package bubblewrap

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"syscall"
	"unsafe"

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
	about    string
}

func (c *call) failure() error {
	if number := -int(c.result); number > 0 && c.result != c.harmless {
		return syscall.Errno(number)
	}
	if c.number == unix.SYS_WRITE && c.result != c.rest[1] {
		return io.ErrShortWrite
	}
	return nil
}

// startChild starts a process that makes a list of calls, and exits at its end or at the first that fails. It shares this
// one's memory, since a copy would cost more than the calls. So it is written in assembly, and uses no stack.
// The result is its ID, or an errno below zero.
func startChild(first *call, flags uintptr) int

// script gathers the calls for such a process.
type script struct {
	calls  []*call
	about  string // the path that an error in the next calls names
	last   *call  // that has opened a descriptor
	pinner runtime.Pinner
}

// opened stands, as a first argument, for the descriptor that was last opened.
const opened = ^uintptr(0)

func (s *script) add(number, first uintptr, rest ...uintptr) {
	c := &call{number: number, first: &first, about: s.about}
	if copy(c.rest[:], rest); first == opened {
		c.first = &s.last.result
	}
	switch number {
	case unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_OPEN_TREE, unix.SYS_FSPICK, unix.SYS_FSOPEN, unix.SYS_FSMOUNT:
		s.last = c
	}
	if len(s.calls) > 0 {
		s.calls[len(s.calls)-1].next = c
	}
	s.calls = append(s.calls, c)
}

// addUnlessThere is add for a call that makes a name.
func (s *script) addUnlessThere(number, first uintptr, rest ...uintptr) {
	s.add(number, first, rest...)
	s.calls[len(s.calls)-1].harmless = ^uintptr(unix.EEXIST - 1)
}

func (s *script) text(text string) uintptr { return s.bytes(append([]byte(text), 0)) }

func (s *script) bytes(data []byte) uintptr {
	s.pinner.Pin(unsafe.SliceData(data))
	return uintptr(unsafe.Pointer(unsafe.SliceData(data)))
}

// run has a child with this process's descriptors make the calls.
func (s *script) run() error {
	pid, err := s.start(unix.CLONE_FILES)
	if err != nil {
		return err
	}
	return s.wait(pid)
}

// start blocks every signal for the child, since no handler of Go's could run there. wait has to follow it.
func (s *script) start(flags uintptr) (pid int, _ error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, saved := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved); err != nil {
		return 0, err
	}
	pid = startChild(s.calls[0], flags|unix.CLONE_VM|uintptr(unix.SIGCHLD))
	if _ = unix.PthreadSigmask(unix.SIG_SETMASK, &saved, nil); pid < 0 { // That call has just worked.
		return 0, syscall.Errno(-pid)
	}
	return pid, nil
}

// wait returns the error of the call that has failed.
func (s *script) wait(pid int) (err error) {
	defer runtime.KeepAlive(s)
	var status syscall.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if err == nil && status != 0 {
		return fmt.Errorf("the process that mounts was %s", status.Signal())
	}
	for i := 0; i < len(s.calls) && err == nil; i++ {
		if err = s.calls[i].failure(); err != nil && s.calls[i].about != "" {
			err = fmt.Errorf("%s: %w", s.calls[i].about, err)
		}
	}
	return err
}
