// Package child has a process of its own make a list of system calls: those that need a single thread, and those that
// boxenv should not wait for.
package child

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"sync"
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

// Script gathers the calls for such a process.
type Script struct {
	About string // the path that an error in the next calls names

	calls []*call
	last  *call            // that has opened a descriptor
	held  []unsafe.Pointer // what the calls point to; so it is on the heap, where nothing moves
}

// Opened stands, as a first argument, for the descriptor that was last opened.
const Opened = ^uintptr(0)

// Add appends a call with up to five arguments.
func (s *Script) Add(number, first uintptr, rest ...uintptr) {
	c := &call{number: number, first: &first, about: s.About}
	if copy(c.rest[:], rest); first == Opened {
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

// AddUnlessThere is Add for a call that makes a name.
func (s *Script) AddUnlessThere(number, first uintptr, rest ...uintptr) {
	s.Add(number, first, rest...)
	s.calls[len(s.calls)-1].harmless = ^uintptr(unix.EEXIST - 1)
}

// Text returns the address of a string, which lasts until the script has run.
func (s *Script) Text(text string) uintptr { return s.Bytes(append([]byte(text), 0)) }

// Bytes is Text for data.
func (s *Script) Bytes(data []byte) uintptr { return Address(s, unsafe.SliceData(data)) }

// Address is Text for any value.
func Address[T any](s *Script, value *T) uintptr {
	s.held = append(s.held, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// Run has a child with this process's descriptors make the calls.
func (s *Script) Run() error {
	pid, err := s.start(unix.CLONE_FILES)
	if err != nil {
		return err
	}
	return s.wait(pid)
}

// start blocks every signal for the child, since no handler of Go's could run there. wait has to follow it.
func (s *Script) start(flags uintptr) (pid int, _ error) {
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
func (s *Script) wait(pid int) (err error) {
	defer runtime.KeepAlive(s)
	var status syscall.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	if err == nil && status != 0 {
		return fmt.Errorf("its process was %s", status.Signal())
	}
	for i := 0; i < len(s.calls) && err == nil; i++ {
		if err = s.calls[i].failure(); err != nil && s.calls[i].about != "" {
			err = fmt.Errorf("%s: %w", s.calls[i].about, err)
		}
	}
	return err
}

// closing keeps one such child from being the last to have what another is meant to close.
var closing sync.Mutex

// CloseLast calls release, which closes fds, without waiting for what the kernel then has to clear away.
// A child has them for a moment longer, and closes them in order.
func CloseLast(release func(), fds ...uintptr) {
	closing.Lock()
	defer closing.Unlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		release()
		return
	}
	defer unix.Close(pair[0])
	defer release()
	s, theirs, from := &Script{}, uintptr(pair[1]), uintptr(0)
	for _, kept := range slices.Sorted(slices.Values(append([]uintptr{theirs, math.MaxUint32}, fds...))) {
		if from < kept {
			s.Add(unix.SYS_CLOSE_RANGE, from, kept-1)
		}
		from = kept + 1
	}
	s.Add(unix.SYS_SETSID, 0)
	s.Add(unix.SYS_CHDIR, s.Text("/"))
	s.Add(unix.SYS_WRITE, theirs, s.Text(""), 1) // From here on it has no lock or stream of boxenv's.
	s.Add(unix.SYS_READ, theirs, s.Text(""), 1)
	for _, fd := range fds {
		s.Add(unix.SYS_CLOSE, fd)
	}
	pid, err := s.start(0)
	if unix.Close(pair[1]); err == nil {
		_, _ = unix.Read(pair[0], make([]byte, 1)) // It only has to wait.
		go s.wait(pid)                             //nolint:errcheck // It has nothing to report.
	}
}
