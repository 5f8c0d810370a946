package bubblewrap

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"boxenv/internal/plan"
	"boxenv/internal/workspace/gitfs"
)

// mounter mounts in a box's namespace. Whoever owns a user namespace may enter it, but only with a single thread,
// so the calls are gathered and a child makes them.
type mounter struct {
	script

	mounts *os.File
	owner  int
}

const here = ^uintptr(-unix.AT_FDCWD - 1)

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

var noLinks = unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}

// open follows no link: another box may be writing the folders on the way.
func (m *mounter) open(path string) {
	m.add(unix.SYS_OPENAT2, here, m.text(path), uintptr(unsafe.Pointer(&noLinks)), unsafe.Sizeof(noLinks))
}

func (m *mounter) write(path string, data []byte, mode fs.FileMode) {
	m.add(unix.SYS_OPENAT, here, m.text(path), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, uintptr(mode))
	if len(data) > 0 {
		m.add(unix.SYS_WRITE, opened, m.bytes(data), uintptr(len(data)))
	}
	m.add(unix.SYS_CLOSE, opened)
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
	fd, err := m.reserve()
	m.keepAs(fd)
	return fd, err
}

func (m *mounter) reserve() (int, error) {
	return unix.FcntlInt(uintptr(m.owner), unix.F_DUPFD_CLOEXEC, 0)
}

func (m *mounter) keepAs(reserved int) {
	m.add(unix.SYS_DUP3, opened, uintptr(reserved), unix.O_CLOEXEC)
	m.add(unix.SYS_CLOSE, opened)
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

// cover shows each mount's Data at its path, under each of roots.
// The files are written in a file system that is attached, under the first root, only for this moment.
func (m *mounter) cover(covers []plan.Mount, roots ...string) {
	if len(covers) == 0 {
		return
	}
	stage := roots[0] + plan.Empty(true)
	m.add(unix.SYS_MOUNT, m.text("tmpfs"), m.text(stage), m.text("tmpfs"), unix.MS_NOSUID|unix.MS_NODEV)
	for i, cover := range covers {
		file := fmt.Sprint(stage, "/", i)
		m.about = cover.Path
		m.write(file, cover.Data, 0o600)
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
