package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
)

var firstProcess = []string{plan.Self, guest.Argument, plan.Late}

// Standby is a bubblewrap that loads while its plan is being finished.
type Standby struct{ started chan *running }

// NewStandby starts one for a Launch with the same Bwrap and Stderr.
func NewStandby(program string, stderr *os.File) *Standby {
	s := &Standby{make(chan *running, 1)}
	go func() {
		defer close(s.started)
		// If this fails, the launch tries again and reports why.
		if r, err := spawn(stderr, func(files []*os.File) (*bwrap.Cmd, error) { return bwrap.Waiting(program, firstProcess, files) }); err == nil {
			s.started <- r
		}
	}()
	return s
}

// Close ends it, unless a launch has taken it.
func (s *Standby) Close() {
	if r := s.take(); r != nil {
		r.abandon()
	}
}

func (s *Standby) take() *running {
	if s == nil {
		return nil
	}
	return <-s.started
}

func (r *running) abandon() {
	_, _, _, _ = r.cmd.Process.Kill(), r.cmd.Wait(), r.cmd.Close(), r.control.Close()
}

func (l Launch) start(spec bwrap.Spec) (*running, error) {
	if r := l.Standby.take(); r != nil {
		if r.cmd.Give(spec) == nil {
			return r, r.cmd.Close()
		}
		r.abandon()
	}
	r, err := spawn(l.Stderr, func(files []*os.File) (*bwrap.Cmd, error) {
		spec.Files = files
		return bwrap.Command(l.Bwrap, spec)
	})
	if err != nil {
		return nil, err
	}
	return r, r.cmd.Close()
}

func spawn(stderr *os.File, prepare func([]*os.File) (*bwrap.Cmd, error)) (*running, error) {
	// A signal mask belongs to one thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := keepDescriptorsOut(); err != nil {
		return nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	r, theirs := &running{control: os.NewFile(uintptr(pair[0]), "control")}, os.NewFile(uintptr(pair[1]), "control")
	defer theirs.Close()
	if r.cmd, err = prepare([]*os.File{theirs, cmp.Or(stderr, os.Stderr)}); err != nil {
		return nil, errors.Join(err, r.control.Close())
	}
	r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = os.Stdin, os.Stdout, &r.complaints
	// With these signals blocked, Ctrl-C does not kill bubblewrap, and the box with it.
	if err = guest.Mask(unix.SIG_BLOCK, guest.Relayed...); err == nil {
		err = errors.Join(r.cmd.Start(), guest.Mask(unix.SIG_UNBLOCK, guest.Relayed...))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start bubblewrap: %w", err), r.cmd.Close(), r.control.Close())
	}
	return r, nil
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
