package bubblewrap

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"boxenv/internal/plan"
	"boxenv/internal/workspace/gitfs"
)

// mounter mounts in a box's namespace. Whoever owns a user namespace may enter it, but only with a single thread,
// so the calls are gathered and a bare fork makes them. That shares this process's descriptors.
type mounter struct {
	mounts *os.File
	owner  int
	calls  []call
	pinner runtime.Pinner
}

// call is a system call and its arguments.
type call [6]uintptr

const (
	// opened stands, as a first argument, for the descriptor that was last opened.
	opened = ^uintptr(0)
	here   = ^uintptr(-unix.AT_FDCWD - 1)
)

func enter(mounts *os.File) (*mounter, error) {
	owner, err := unix.IoctlRetInt(int(mounts.Fd()), unix.NS_GET_USERNS)
	m := &mounter{mounts: mounts, owner: owner}
	m.add(unix.SYS_SETNS, uintptr(owner), unix.CLONE_NEWUSER)
	return m, err
}

func (m *mounter) close() {
	m.pinner.Unpin()
	unix.Close(m.owner)
}

func (m *mounter) add(words ...uintptr) {
	m.calls = append(m.calls, call(append(words, 0, 0, 0, 0, 0)))
}

func (m *mounter) text(s string) uintptr {
	data := append([]byte(s), 0)
	m.pinner.Pin(&data[0])
	return uintptr(unsafe.Pointer(&data[0]))
}

// openFuse returns the descriptor that the device will have. It has to be opened in the box's user namespace, and
// comes before joinMounts, since a box lacks it.
func (m *mounter) openFuse() (int, error) {
	m.add(unix.SYS_OPENAT, here, m.text(gitfs.Device), unix.O_RDWR|unix.O_CLOEXEC)
	return m.keep()
}

// hold returns a descriptor for whatever is at a path then, which no later rename or link can lead elsewhere.
func (m *mounter) hold(path string) (int, error) {
	m.add(unix.SYS_OPENAT, here, m.text(path), unix.O_PATH|unix.O_CLOEXEC)
	return m.keep()
}

// keep returns the number that the descriptor which was last opened will have here.
func (m *mounter) keep() (int, error) {
	fd, err := unix.FcntlInt(uintptr(m.owner), unix.F_DUPFD_CLOEXEC, 0)
	m.add(unix.SYS_DUP3, opened, uintptr(fd), unix.O_CLOEXEC)
	m.add(unix.SYS_CLOSE, opened)
	return fd, err
}

func (m *mounter) joinMounts() { m.add(unix.SYS_SETNS, m.mounts.Fd(), unix.CLONE_NEWNS) }

// mountFuse gives the mount to user 0, which the user is in the namespace where bubblewrap mounts.
func (m *mounter) mountFuse(device int, dir string) {
	m.add(unix.SYS_MOUNT, m.text("boxenv"), m.text(dir), m.text("fuse"), unix.MS_NOSUID|unix.MS_NODEV,
		m.text(fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,max_read=131072", device)))
}

// clone opens a copy of the mounts at source. It is read-only before it is attached: a box could open a file in between,
// and so keep it writable.
func (m *mounter) clone(source string, readOnly bool) {
	m.add(unix.SYS_OPEN_TREE, here, m.text(source), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if readOnly {
		m.change(opened, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV})
	}
}

func (m *mounter) change(mount, flags uintptr, attr unix.MountAttr) {
	m.pinner.Pin(&attr)
	m.add(unix.SYS_MOUNT_SETATTR, mount, m.text(""), unix.AT_EMPTY_PATH|flags, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
}

func (m *mounter) bind(source, target string, readOnly bool) {
	m.clone(source, readOnly)
	m.add(unix.SYS_MOVE_MOUNT, opened, m.text(""), here, m.text(target), unix.MOVE_MOUNT_F_EMPTY_PATH)
	m.add(unix.SYS_CLOSE, opened)
}

// cover shows each mount's Data at its path, under each of roots. bubblewrap could too, but nothing can be mounted over its
// files later. They are written in a file system that is attached, under the first root, only for this moment.
func (m *mounter) cover(covers []plan.Mount, roots ...string) {
	if len(covers) == 0 {
		return
	}
	stage := roots[0] + plan.Empty(true)
	m.add(unix.SYS_MOUNT, m.text("tmpfs"), m.text(stage), m.text("tmpfs"), unix.MS_NOSUID|unix.MS_NODEV)
	for i, cover := range covers {
		file := fmt.Sprint(stage, "/", i)
		m.add(unix.SYS_OPENAT, here, m.text(file), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		m.add(unix.SYS_WRITE, opened, m.text(string(cover.Data)), uintptr(len(cover.Data)))
		m.add(unix.SYS_CLOSE, opened)
		for _, root := range slices.Backward(roots) { // What the box sees comes first.
			m.bind(file, root+cover.Path, true)
		}
	}
	m.add(unix.SYS_UMOUNT2, m.text(stage), unix.MNT_DETACH)
}

// forgetAbsent has the overlay at dir look again for the files that it has found absent. It would otherwise do so at any time.
func (m *mounter) forgetAbsent(dir string) {
	m.add(unix.SYS_FSPICK, here, m.text(dir), unix.FSPICK_CLOEXEC)
	m.add(unix.SYS_FSCONFIG, opened, unix.FSCONFIG_CMD_RECONFIGURE)
	m.add(unix.SYS_CLOSE, opened)
}

// fork has a child make the calls, which takes no signal and stops at the first that fails.
func (m *mounter) fork() (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, saved := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &saved); err != nil {
		return 0, err
	}
	pid, errno := forkAndCall(m.calls)
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &saved, nil); errno != 0 || err != nil {
		return 0, errors.Join(errno, err)
	}
	return int(pid), nil
}

func (m *mounter) run() error {
	pid, err := m.fork()
	if err != nil {
		return err
	}
	var status syscall.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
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
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, unix.CLONE_FILES|uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return pid, errno
	}
	var last, result uintptr
	for i := 0; i < len(calls) && errno == 0; i++ {
		c := &calls[i]
		if c[1] == opened {
			c[1] = last
		}
		result, _, errno = syscall.RawSyscall6(c[0], c[1], c[2], c[3], c[4], c[5], 0)
		if c[0] == unix.SYS_OPEN_TREE || c[0] == unix.SYS_OPENAT || c[0] == unix.SYS_FSPICK {
			last = result
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	}
}
