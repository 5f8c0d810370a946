package bubblewrap

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/child"
	"boxenv/internal/plan"
	"boxenv/internal/workspace/gitfs"
)

// mounter mounts in a box's namespace. Whoever owns a user namespace may enter it, but only with a single thread,
// so the calls are gathered and a child makes them.
type mounter struct {
	child.Script

	mounts *os.File
	owner  int
}

const (
	opened = child.Opened
	here   = ^uintptr(-unix.AT_FDCWD - 1)
)

func enter(mounts *os.File) (*mounter, error) {
	owner, err := unix.IoctlRetInt(int(mounts.Fd()), unix.NS_GET_USERNS)
	m := &mounter{mounts: mounts, owner: owner}
	m.begin()
	return m, err
}

// begin starts a new list of calls.
func (m *mounter) begin() {
	m.Script = child.Script{}
	m.Add(unix.SYS_SETNS, uintptr(m.owner), unix.CLONE_NEWUSER)
}

func (m *mounter) close() { unix.Close(m.owner) }

// open takes the rules of openat2 for following links.
func (m *mounter) open(path string, isDir bool, resolve uint64) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve}
	if isDir {
		how.Flags |= unix.O_DIRECTORY // This also mounts what is mounted on demand.
	}
	m.Add(unix.SYS_OPENAT2, here, m.Text(path), child.Address(&m.Script, &how), unsafe.Sizeof(how))
}

func (m *mounter) write(path string, data []byte, mode fs.FileMode) {
	m.Add(unix.SYS_OPENAT, here, m.Text(path), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, uintptr(mode))
	if len(data) > 0 {
		m.Add(unix.SYS_WRITE, opened, m.Bytes(data), uintptr(len(data)))
	}
	m.Add(unix.SYS_CLOSE, opened)
}

// openFuse returns the descriptor that the device will have. It has to be opened in the box's user namespace, and
// comes before joinMounts, since a box lacks it.
func (m *mounter) openFuse() (int, error) {
	m.Add(unix.SYS_OPENAT, here, m.Text(gitfs.Device), unix.O_RDWR|unix.O_CLOEXEC)
	return m.keep()
}

// hold returns a descriptor for whatever is at a path then, which no later rename or link can lead elsewhere.
func (m *mounter) hold(path string) (int, error) {
	m.Add(unix.SYS_OPENAT, here, m.Text(path), unix.O_PATH|unix.O_CLOEXEC)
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
	m.Add(unix.SYS_DUP3, opened, uintptr(reserved), unix.O_CLOEXEC)
	m.Add(unix.SYS_CLOSE, opened)
}

func (m *mounter) joinMounts() { m.Add(unix.SYS_SETNS, m.mounts.Fd(), unix.CLONE_NEWNS) }

// mountFuse gives the mount to user 0, which the user is in the namespace where bubblewrap mounts.
func (m *mounter) mountFuse(device int, dir string) {
	m.Add(unix.SYS_MOUNT, m.Text("boxenv"), m.Text(dir), m.Text("fuse"), unix.MS_NOSUID|unix.MS_NODEV,
		m.Text(fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,max_read=131072", device)))
}

// clone opens a copy of the mounts at source. It is read-only before it is attached: a box could open a file in between,
// and so keep it writable.
func (m *mounter) clone(source string, readOnly bool) {
	m.Add(unix.SYS_OPEN_TREE, here, m.Text(source), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if readOnly {
		m.change(opened, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV})
	}
}

func (m *mounter) change(mount, flags uintptr, attr unix.MountAttr) {
	m.Add(unix.SYS_MOUNT_SETATTR, mount, m.Text(""), unix.AT_EMPTY_PATH|flags, child.Address(&m.Script, &attr), unsafe.Sizeof(attr))
}

func (m *mounter) bind(source, target string, readOnly bool) {
	m.clone(source, readOnly)
	m.Add(unix.SYS_MOVE_MOUNT, opened, m.Text(""), here, m.Text(target), unix.MOVE_MOUNT_F_EMPTY_PATH)
	m.Add(unix.SYS_CLOSE, opened)
}

// cover shows each mount's Data at its path, under each of roots.
// The files are written in a file system that is attached, under the first root, only for this moment.
func (m *mounter) cover(covers []plan.Mount, roots ...string) {
	if len(covers) == 0 {
		return
	}
	stage := roots[0] + plan.Empty(true)
	m.Add(unix.SYS_MOUNT, m.Text("tmpfs"), m.Text(stage), m.Text("tmpfs"), unix.MS_NOSUID|unix.MS_NODEV)
	for i, cover := range covers {
		file := fmt.Sprint(stage, "/", i)
		m.About = cover.Path
		m.write(file, cover.Data, 0o600)
		for _, root := range slices.Backward(roots) { // What the box sees comes first.
			m.bind(file, root+cover.Path, true)
		}
	}
	m.Add(unix.SYS_UMOUNT2, m.Text(stage), unix.MNT_DETACH)
}

// forgetAbsent has the overlay at dir look again for the files that it has found absent. It would otherwise do so at any time.
func (m *mounter) forgetAbsent(dir string) {
	m.Add(unix.SYS_FSPICK, here, m.Text(dir), unix.FSPICK_CLOEXEC)
	m.Add(unix.SYS_FSCONFIG, opened, unix.FSCONFIG_CMD_RECONFIGURE)
	m.Add(unix.SYS_CLOSE, opened)
}
