package bubblewrap

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
)

// Protect puts back the mounts that protect or hide a path. Linux drops one when the host replaces the file under it.
func (b *box) Protect() (paths []string, _ error) {
	for _, mount := range b.overlaid {
		paths = append(paths, mount.Path)
		was, now := b.stamps[mount.Path], hostfs.StampOf(mount.Path)
		b.stamps[mount.Path] = now
		info, err := os.Lstat(mount.Path)
		if err != nil || now == was || info.IsDir() && now.Inode == was.Inode || !info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		source := mount.Path
		if mount.Kind != plan.HostReadOnly {
			source = plan.Empty(info.IsDir())
		}
		if err := bindReadOnly(b.Mounts, source, mount.Path); err != nil && !errors.Is(err, unix.ENOENT) {
			return paths, fmt.Errorf("%s was replaced, and cannot be protected again: %w", mount.Path, err)
		}
	}
	return paths, nil
}

// call is a system call and its arguments.
type call [6]uintptr

// opened stands, as a first argument, for the descriptor that open_tree has returned.
const opened = ^uintptr(0)

// bindReadOnly mounts in another mount namespace. Whoever owns a user namespace
// may enter it, but only with a single thread, so a bare fork makes the calls.
// The mount is read-only before it is attached: a box could open a file in between, and so keep it writable.
func bindReadOnly(namespace *os.File, source, target string) error {
	owner, err := unix.IoctlRetInt(int(namespace.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return err
	}
	defer unix.Close(owner)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	text := func(s string) uintptr {
		data := append([]byte(s), 0)
		pinner.Pin(&data[0])
		return uintptr(unsafe.Pointer(&data[0]))
	}
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	pinner.Pin(attr)
	calls := []call{ // The paths are absolute, so they need no folder to start from.
		{unix.SYS_SETNS, uintptr(owner), unix.CLONE_NEWUSER},
		{unix.SYS_SETNS, namespace.Fd(), unix.CLONE_NEWNS},
		{unix.SYS_OPEN_TREE, 0, text(source), unix.OPEN_TREE_CLONE | unix.AT_RECURSIVE},
		{unix.SYS_MOUNT_SETATTR, opened, text(""), unix.AT_EMPTY_PATH | unix.AT_RECURSIVE, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr)},
		{unix.SYS_MOVE_MOUNT, opened, text(""), 0, text(target), unix.MOVE_MOUNT_F_EMPTY_PATH},
	}

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, saved := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved); err != nil {
		return err
	}
	pid, errno := forkAndCall(calls)
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &saved, nil); errno != 0 || err != nil {
		return errors.Join(errno, err)
	}
	var status syscall.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(int(pid), &status, 0, nil)
	}
	if err == nil && status != 0 {
		err = syscall.Errno(status.ExitStatus())
	}
	return err
}

// forkAndCall makes calls in a child, which exits with the first errno. The
// child has no working Go runtime: it must not allocate, grow its stack or take a signal.
//
//go:nosplit
//go:norace
func forkAndCall(calls []call) (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return pid, errno
	}
	var tree, result uintptr
	for i := 0; i < len(calls) && errno == 0; i++ {
		c := &calls[i]
		if c[1] == opened {
			c[1] = tree
		}
		if result, _, errno = syscall.RawSyscall6(c[0], c[1], c[2], c[3], c[4], c[5], 0); c[0] == unix.SYS_OPEN_TREE {
			tree = result
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	}
}
