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
)

// These stand for descriptors in a script's calls.
const (
	// opened is the descriptor that the script has last opened.
	opened = child.Opened
	// here is AT_FDCWD, the child's working folder, as an unsigned number.
	here = ^uintptr(-unix.AT_FDCWD - 1)
)

// mounter writes a script that mounts in a box's namespace.
//
// Whoever owns a user namespace may enter it and mount there, but only a process with a single thread can. So the
// methods here only add system calls to the script, and nothing happens until Run has a child make them all.
type mounter struct {
	child.Script

	// mounts is the box's mount namespace.
	mounts *os.File
	// users is a descriptor of the user namespace that owns it.
	users int
}

// newMounter returns a mounter for a mount namespace. The caller closes it.
func newMounter(mounts *os.File) (*mounter, error) {
	users, err := unix.IoctlRetInt(int(mounts.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return nil, err
	}

	m := &mounter{mounts: mounts, users: users}
	m.beginScript()
	return m, nil
}

// beginScript starts a new script. Its child enters the box's user namespace, and at first sees the host's mounts.
func (m *mounter) beginScript() {
	m.Script = child.Script{}
	m.Add(unix.SYS_SETNS, uintptr(m.users), unix.CLONE_NEWUSER)
}

func (m *mounter) close() {
	unix.Close(m.users)
}

// joinMounts enters the box's mount namespace, and moves to the topmost mount at its root.
func (m *mounter) joinMounts() {
	m.Add(unix.SYS_SETNS, m.mounts.Fd(), unix.CLONE_NEWNS)
}

// reserve returns a descriptor's number for keepAs. The caller closes it.
//
// A script needs a descriptor's number before it runs, but the kernel chooses the number only then. So the script
// moves what it has opened to a number that was taken beforehand, by a copy of any open descriptor.
func (m *mounter) reserve() (int, error) {
	return unix.FcntlInt(uintptr(m.users), unix.F_DUPFD_CLOEXEC, 0)
}

// keepAs moves the descriptor that was last opened to a reserved number.
func (m *mounter) keepAs(reserved int) {
	m.Add(unix.SYS_DUP3, opened, uintptr(reserved), unix.O_CLOEXEC)
	m.Add(unix.SYS_CLOSE, opened)
}

// keep returns the number under which this process will have the descriptor that was last opened, once the script
// has run. The caller closes it.
func (m *mounter) keep() (int, error) {
	fd, err := m.reserve()
	if err != nil {
		return 0, err
	}
	m.keepAs(fd)
	return fd, nil
}

// openAndKeep is keep for whatever is at a path when the script runs. No later rename or link can lead that
// descriptor elsewhere.
func (m *mounter) openAndKeep(path string) (int, error) {
	m.Add(unix.SYS_OPENAT, here, m.Text(path), unix.O_PATH|unix.O_CLOEXEC)
	return m.keep()
}

// open opens a path only to refer to it. resolve is that of openat2(2), and says which links may be followed.
func (m *mounter) open(path string, isDir bool, resolve uint64) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve}
	if isDir {
		// This flag also mounts a folder that the host mounts on demand.
		how.Flags |= unix.O_DIRECTORY
	}
	m.Add(unix.SYS_OPENAT2, here, m.Text(path), child.Address(&m.Script, &how), unsafe.Sizeof(how))
}

// write creates or replaces a file. It does not follow a link at path, and does not wait for a pipe there.
func (m *mounter) write(path string, data []byte, mode fs.FileMode) {
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC

	m.Add(unix.SYS_OPENAT, here, m.Text(path), flags, uintptr(mode))
	if len(data) > 0 {
		m.Add(unix.SYS_WRITE, opened, m.Bytes(data), uintptr(len(data)))
	}
	m.Add(unix.SYS_CLOSE, opened)
}

// openFuse is keep for a new FUSE device. The kernel mounts one only in the user namespace in which it was opened.
// It has to come before joinMounts, since a box does not have the device.
func (m *mounter) openFuse() (int, error) {
	m.Add(unix.SYS_OPENAT, here, m.Text("/dev/fuse"), unix.O_RDWR|unix.O_CLOEXEC)
	return m.keep()
}

// mountFuse mounts a FUSE device at dir. It gives the mount to user 0, which is the user's number in the namespace
// that owns the box's mounts.
func (m *mounter) mountFuse(device int, dir string) {
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,max_read=131072", device)
	m.Add(unix.SYS_MOUNT, m.Text("boxenv"), m.Text(dir), m.Text("fuse"), unix.MS_NOSUID|unix.MS_NODEV, m.Text(options))
}

// setAttributes changes the attributes of the mount with a descriptor. flags may be AT_RECURSIVE.
func (m *mounter) setAttributes(mount, flags uintptr, attr unix.MountAttr) {
	address := child.Address(&m.Script, &attr)
	m.Add(unix.SYS_MOUNT_SETATTR, mount, m.Text(""), unix.AT_EMPTY_PATH|flags, address, unsafe.Sizeof(attr))
}

// makeWritable clears the read-only flag of the one mount with a descriptor.
func (m *mounter) makeWritable(mount uintptr) {
	m.setAttributes(mount, 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

// clone opens a copy of the mounts at and below source, which is not attached anywhere yet.
func (m *mounter) clone(source string) {
	m.Add(unix.SYS_OPEN_TREE, here, m.Text(source), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
}

// cloneReadOnly is clone with a copy that is read-only. It has to become so before it is attached, or a box could
// open a file in between and keep it open for writing.
func (m *mounter) cloneReadOnly(source string) {
	const attributes = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

	m.clone(source)
	m.setAttributes(opened, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: attributes})
}

// attachOpened mounts the copy that was last opened at target. If target is a link, the mount goes over the link.
func (m *mounter) attachOpened(target string) {
	m.Add(unix.SYS_MOVE_MOUNT, opened, m.Text(""), here, m.Text(target), unix.MOVE_MOUNT_F_EMPTY_PATH)
	m.Add(unix.SYS_CLOSE, opened)
}

// bind shows source at target too, as writable as it is.
func (m *mounter) bind(source, target string) {
	m.clone(source)
	m.attachOpened(target)
}

// bindReadOnly shows source at target too, read-only.
func (m *mounter) bindReadOnly(source, target string) {
	m.cloneReadOnly(source)
	m.attachOpened(target)
}

// These are prefixes of a box's paths in a script. They lead to the mounts that the box sees, and, after enterLower,
// to those that lie under them.
const (
	upper = ""
	lower = "."
)

// enterLower moves to the root of the mounts that lie under the box's copy of them.
func (m *mounter) enterLower(root *os.File) {
	m.Add(unix.SYS_FCHDIR, root.Fd())
}

// overmountFiles shows each file's Data at its path, read-only, under each of the prefixes roots, from last to first.
// The data is written to a file system that is attached only for this moment, under the first of roots.
func (m *mounter) overmountFiles(files []plan.Mount, roots ...string) {
	if len(files) == 0 {
		return
	}

	stage := roots[0] + plan.Empty(true)
	m.Add(unix.SYS_MOUNT, m.Text("tmpfs"), m.Text(stage), m.Text("tmpfs"), unix.MS_NOSUID|unix.MS_NODEV)

	for i, file := range files {
		m.Path = file.Path
		staged := fmt.Sprintf("%s/%d", stage, i)
		m.write(staged, file.Data, 0o600)
		for _, root := range slices.Backward(roots) {
			m.bindReadOnly(staged, root+file.Path)
		}
	}
	m.Add(unix.SYS_UMOUNT2, m.Text(stage), unix.MNT_DETACH)
}

// forgetAbsent makes the overlay at dir forget which files it has found to be absent. Otherwise a file that the host
// has created since could not be mounted over now, and would still turn up in the box at some later time.
func (m *mounter) forgetAbsent(dir string) {
	m.Add(unix.SYS_FSPICK, here, m.Text(dir), unix.FSPICK_CLOEXEC)
	m.Add(unix.SYS_FSCONFIG, opened, unix.FSCONFIG_CMD_RECONFIGURE)
	m.Add(unix.SYS_CLOSE, opened)
}
