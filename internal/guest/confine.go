package guest

import (
	"errors"
	"os"
	"unsafe"

	"boxenv/internal/wall/seccomp"

	"golang.org/x/sys/unix"
)

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id uint64
		_  [72]byte
	}
	response struct {
		id    uint64
		_     [12]byte
		flags uint32
	}
)

// markUnmounts marks file before any process of the box takes a mount
// away in a namespace of its own. From there it could rename over a read-only
// file, so the guard may then no longer take such a change for the host's.
// The call itself goes ahead: the agents' own sandboxes make it.
func markUnmounts(file *os.File) error {
	// A descriptor of its own is never closed, as that of a File would be once it is unused.
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	mark := func() error {
		_, err := unix.Pwrite(fd, []byte{'!'}, 0)
		return err
	}
	filter, err := seccomp.Unmounts()
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return mark() // Something else listens already, so assume the worst.
	}
	go func() {
		for {
			var call notification
			_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
			if errno == 0 && mark() == nil {
				answer := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
				_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
			} else if !errors.Is(errno, unix.EINTR) && !errors.Is(errno, unix.ENOENT) {
				_ = unix.Close(int(listener)) // From now on those calls fail.
				return
			}
		}
	}()
	return nil
}

// confine sets up this thread as the command is to inherit it.
func confine(job Job, boxFiles []*os.File) (err error) {
	for _, file := range boxFiles {
		err = markUnmounts(file)
	}
	return errors.Join(
		err,
		// The command must not be able to borrow this process's socket.
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)),
		scope(),
		Mask(unix.SIG_UNBLOCK, Relayed...),
		os.Chdir(job.Dir),
	)
}
