// Package child has a process of its own make a list of system calls. That serves two needs. Only a process with a
// single thread may enter a user namespace, and a Go program never has just one. And closing some descriptors blocks
// for milliseconds, which boxenv should not wait for.
//
// The child shares boxenv's memory, as a thread does, where fork would copy it. This saves about a tenth of a launch.
// That memory contains keys, so the child must never become visible to a box: it may enter a box's user and mount
// namespaces, but never its pid namespace. No Go code can run in such a child, so its loop is written in assembly.
package child

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Opened stands, as the first argument of a call, for the descriptor that the script has last opened.
const Opened = ^uintptr(0)

// call is a system call for the child to make. The assembly reads and writes these fields by name.
type call struct {
	number uintptr
	// first points to the first argument, so that it can be the result of an earlier call.
	first *uintptr
	// rest has the other arguments.
	rest [4]uintptr
	// harmless is a negative result after which the child goes on all the same. It is 0 if there is none.
	harmless uintptr
	// result is what the kernel has returned, which for a failure is the error's number below zero.
	result uintptr
	// next is nil for the last call.
	next *call

	// path is named in the error if the call fails.
	path string
}

// err returns how the call has failed. It means something only if no earlier call has failed.
func (c *call) err() error {
	if errno := -int(c.result); errno > 0 && c.result != c.harmless {
		return syscall.Errno(errno)
	}
	if c.number == unix.SYS_WRITE {
		if size := c.rest[1]; c.result != size {
			return io.ErrShortWrite
		}
	}
	return nil
}

// Script gathers the calls for a child. The child makes them in order, and stops at the first that fails.
type Script struct {
	// Path is named in the error if one of the calls that are added from now on fails.
	Path string

	calls []*call
	// lastOpen is the last call that returns a descriptor.
	lastOpen *call
	// pinned has what the calls' arguments point to. Being listed here keeps a value alive, and also makes Go put it
	// on the heap, where it never moves.
	pinned []unsafe.Pointer
}

// Add appends the system call with a number, and up to five arguments.
func (s *Script) Add(number, first uintptr, rest ...uintptr) {
	c := &call{number: number, first: &first, path: s.Path}
	copy(c.rest[:], rest)
	if first == Opened {
		c.first = &s.lastOpen.result
	}

	switch number {
	case unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_OPEN_TREE, unix.SYS_FSPICK, unix.SYS_FSOPEN, unix.SYS_FSMOUNT:
		s.lastOpen = c
	}

	if len(s.calls) > 0 {
		s.calls[len(s.calls)-1].next = c
	}
	s.calls = append(s.calls, c)
}

// AddUnlessThere is Add for a call that creates a name. It is no failure if the name exists.
func (s *Script) AddUnlessThere(number, first uintptr, rest ...uintptr) {
	s.Add(number, first, rest...)

	alreadyThere := -int(unix.EEXIST)
	s.calls[len(s.calls)-1].harmless = uintptr(alreadyThere)
}

// Text returns the address of a copy of text that ends with a zero byte. It stays valid until the script has run.
func (s *Script) Text(text string) uintptr {
	return s.Bytes(append([]byte(text), 0))
}

// Bytes returns the address of data, which stays valid until the script has run.
func (s *Script) Bytes(data []byte) uintptr {
	return Address(s, unsafe.SliceData(data))
}

// Address returns the address of a value, which stays valid until the script s has run.
func Address[T any](s *Script, value *T) uintptr {
	s.pinned = append(s.pinned, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// Run has a child make the calls, and returns the error of the one that has failed. The child shares this process's
// table of descriptors, so what it opens or closes is opened or closed here too.
func (s *Script) Run() error {
	pid, err := s.start(unix.CLONE_FILES)
	if err != nil {
		return err
	}
	return s.wait(pid)
}

// start starts the child, with further flags for clone(2). wait has to follow, because it keeps the script alive.
func (s *Script) start(flags uintptr) (int, error) {
	// No signal handler of Go's could run in the child. So it inherits a mask from this thread that blocks them all.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, saved unix.Sigset_t
	all.Val[0] = math.MaxUint64
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved); err != nil {
		return 0, err
	}

	pid := startChild(s.calls[0], flags|unix.CLONE_VM|uintptr(unix.SIGCHLD))

	// This cannot fail, since the same call has just worked.
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &saved, nil)
	if pid < 0 {
		return 0, syscall.Errno(-pid)
	}
	return pid, nil
}

// wait waits for the child to exit, and returns the error of the call that has failed.
func (s *Script) wait(pid int) error {
	defer runtime.KeepAlive(s)

	status, err := waitFor(pid)
	if err != nil {
		return err
	}
	if status != 0 {
		// The child always exits with 0, so it was killed.
		return fmt.Errorf("its process was %s", status.Signal())
	}

	for _, c := range s.calls {
		err := c.err()
		if err != nil && c.path != "" {
			return fmt.Errorf("%s: %w", c.path, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func waitFor(pid int) (syscall.WaitStatus, error) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, 0, nil)
		if !errors.Is(err, unix.EINTR) {
			return status, err
		}
	}
}
