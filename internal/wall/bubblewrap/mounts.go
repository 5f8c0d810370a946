package bubblewrap

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

// This file adds a plan's mounts to an empty box, while nothing but the guest runs there.
//
// A user without privileges can copy a mount only from a namespace of their own. So the child first makes its own copy
// of the host's mounts. For each path it then goes to that copy, opens the source, and returns to the box to attach it.

// restrictions has the attributes of each kind of mount that shows a path of the host's.
var restrictions = map[plan.Kind]uint64{
	plan.HostReadOnly: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY,
	plan.HostWritable: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV,
	plan.HostDevice:   unix.MOUNT_ATTR_NOSUID,
}

// placer writes the script that puts each of a plan's mounts in its place.
type placer struct {
	*mounter

	// stateDir is boxenv's state folder, in which no box can replace the source of a mount.
	stateDir string
	// folders has the box's folders that the script has made so far.
	folders map[string]bool

	// hostMounts is the reserved descriptor of the namespace with the copy of the host's mounts.
	hostMounts int
	// tree is the reserved descriptor of the mount that is about to be attached.
	tree int
	// lowerDir, upperDir and workDir are the reserved descriptors of an overlay's folders.
	lowerDir, upperDir, workDir int
}

// addMounts makes mounts, in order, in the mount namespace of an empty box.
func addMounts(namespace *os.File, mounts []plan.Mount, stateDir string) error {
	m, err := newMounter(namespace)
	if err != nil {
		return err
	}
	defer m.close()

	p := &placer{mounter: m, stateDir: stateDir, folders: map[string]bool{"/": true}}
	p.hostMounts, err = m.reserve()
	if err != nil {
		return err
	}
	defer func() {
		// Closing this takes the copy of the host's mounts down, which the launch need not wait for.
		go unix.Close(p.hostMounts)
	}()

	for _, fd := range []*int{&p.tree, &p.lowerDir, &p.upperDir, &p.workDir} {
		*fd, err = m.reserve()
		if err != nil {
			return err
		}
		defer unix.Close(*fd)
	}

	p.enter()
	if err := p.placeAll(mounts); err != nil {
		return err
	}
	return p.Run()
}

// enter copies the host's mounts, goes into the box, and makes its root writable for the time being.
func (p *placer) enter() {
	p.Add(unix.SYS_UMASK, 0)

	p.Add(unix.SYS_UNSHARE, unix.CLONE_NEWNS)
	p.Add(unix.SYS_OPENAT, here, p.Text("/proc/self/ns/mnt"), unix.O_RDONLY|unix.O_CLOEXEC)
	p.keepAs(p.hostMounts)

	// From here on the child has descriptors of its own. A program that boxenv starts meanwhile has a copy of boxenv's
	// for a moment. If a file of the box's were open for writing among those, its mount could not be made read-only.
	p.Add(unix.SYS_UNSHARE, unix.CLONE_FILES)

	p.joinMounts()
	p.changeMountAt("/", unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

func (p *placer) placeAll(mounts []plan.Mount) error {
	contents := wall.Contents{}
	var hiddenFiles []plan.Mount
	// These become read-only last, since later mounts may need to make their mount points in them.
	readOnly := []string{"/"}

	for _, m := range mounts {
		data, err := contents.Of(m)
		if errors.Is(err, fs.ErrPermission) {
			continue // The user cannot read the file on the host either, so the box does without it.
		}
		if err != nil {
			return err
		}
		m.Data = data

		if err := p.place(m); err != nil {
			return err
		}
		if m.Kind == plan.HiddenFile {
			hiddenFiles = append(hiddenFiles, m)
		}
		if m.Kind == plan.HiddenFolder {
			readOnly = append(readOnly, m.Path)
		}
	}

	p.overmountFiles(hiddenFiles, upper)
	for _, path := range readOnly {
		p.changeMountAt(path, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	return nil
}

// place adds the calls for one mount. For a hidden file, it only makes the mount point.
func (p *placer) place(m plan.Mount) error {
	p.Path = m.Path
	dir := filepath.Dir(m.Path)
	name := filepath.Base(m.Path)

	switch m.Kind {
	case plan.HostReadOnly, plan.HostWritable, plan.HostDevice:
		return p.placeHostPath(m)
	case plan.HostLayered:
		p.placeOverlay(m)
	case plan.Scratch, plan.HiddenFolder:
		p.createFileSystem("tmpfs", option{name: "mode", value: "0755"})
		p.attach(m.Path, true)
	case plan.Folder:
		p.makeMountPoint(m.Path, true)
	case plan.HiddenFile:
		p.makeMountPoint(m.Path, false)
	case plan.Link:
		p.goTo(dir)
		p.AddUnlessThere(unix.SYS_SYMLINKAT, p.Text(m.Source), here, p.Text(name))
	case plan.File:
		p.goTo(dir)
		p.write(name, m.Data, cmp.Or(m.Mode.Perm(), 0o644))
	case plan.Processes, plan.Devices:
		// Only bubblewrap itself mounts /proc and /dev, so a script cannot.
		fallthrough
	default:
		return fmt.Errorf("the mount at %s cannot be of the kind %q", m.Path, m.Kind)
	}
	return nil
}

// linksTo says which links may be followed on the way to a mount's source.
//
// Usually none may. The plan has resolved the path, so a link there is new, and a running box may have planted it.
// No box can do that to a device, or to a source of boxenv's own in its state folder.
func (p *placer) linksTo(m plan.Mount) uint64 {
	isBoxenvs := m.Source != m.Path && hostfs.Within(m.Source, p.stateDir)
	if m.Kind == plan.HostDevice || isBoxenvs {
		return followAnyLink
	}
	return followNoLink
}

// These are values for the resolve argument of mounter.open.
const (
	followAnyLink = 0
	followNoLink  = unix.RESOLVE_NO_SYMLINKS
)

func (p *placer) placeHostPath(m plan.Mount) error {
	const cloneFlags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_EMPTY_PATH

	source, err := os.Stat(m.Source)
	if err != nil {
		return err
	}

	// The source is opened first and copied by its descriptor, because open_tree itself would follow links.
	p.joinHostMounts()
	p.open(m.Source, source.IsDir(), p.linksTo(m))
	p.keepAs(p.tree)
	p.Add(unix.SYS_OPEN_TREE, uintptr(p.tree), p.Text(""), cloneFlags)

	p.setAttributes(opened, unix.AT_RECURSIVE, unix.MountAttr{Attr_set: restrictions[m.Kind]})
	p.attach(m.Path, source.IsDir())
	return nil
}

func (p *placer) placeOverlay(m plan.Mount) {
	p.joinHostMounts()
	p.open(m.Source, true, p.linksTo(m))
	p.keepAs(p.lowerDir)

	// The other two folders are boxenv's own.
	p.open(m.Upper, true, followAnyLink)
	p.keepAs(p.upperDir)
	p.open(m.Work, true, followAnyLink)
	p.keepAs(p.workDir)

	// The folders are named by descriptor, since a colon or a comma in a path would mean something to the overlay.
	p.createFileSystem("overlay",
		option{name: "lowerdir", value: pathOfDescriptor(p.lowerDir)},
		option{name: "upperdir", value: pathOfDescriptor(p.upperDir)},
		option{name: "workdir", value: pathOfDescriptor(p.workDir)},
		option{name: "userxattr"})
	p.attach(m.Path, true)
}

func pathOfDescriptor(fd int) string {
	return fmt.Sprintf("/proc/self/fd/%d", fd)
}

func (p *placer) joinHostMounts() {
	p.Add(unix.SYS_SETNS, uintptr(p.hostMounts), unix.CLONE_NEWNS)
}

// option is an option of a file system. One with no value is a flag.
type option struct {
	name, value string
}

// createFileSystem opens a mount of a new file system, which is not attached anywhere yet.
func (p *placer) createFileSystem(kind string, options ...option) {
	p.Add(unix.SYS_FSOPEN, p.Text(kind), unix.FSOPEN_CLOEXEC)
	p.keepAs(p.tree)
	context := uintptr(p.tree)

	for _, o := range append(options, option{name: "source", value: kind}) {
		if o.value == "" {
			p.Add(unix.SYS_FSCONFIG, context, unix.FSCONFIG_SET_FLAG, p.Text(o.name))
		} else {
			p.Add(unix.SYS_FSCONFIG, context, unix.FSCONFIG_SET_STRING, p.Text(o.name), p.Text(o.value))
		}
	}

	p.Add(unix.SYS_FSCONFIG, context, unix.FSCONFIG_CMD_CREATE)
	p.Add(unix.SYS_FSMOUNT, context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

// attach returns to the box, and puts the mount that was last opened at a path there.
func (p *placer) attach(path string, isDir bool) {
	p.keepAs(p.tree)
	p.joinMounts()
	p.makeMountPoint(path, isDir)

	name := p.Text(filepath.Base(path))
	p.Add(unix.SYS_MOVE_MOUNT, uintptr(p.tree), p.Text(""), here, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// makeMountPoint makes a folder or an empty file at a path, unless something is there. It ends in the path's parent.
func (p *placer) makeMountPoint(path string, isDir bool) {
	p.goTo(filepath.Dir(path))
	p.folders[path] = isDir

	name := p.Text(filepath.Base(path))
	if isDir {
		p.AddUnlessThere(unix.SYS_MKDIRAT, here, name, 0o755)
	} else {
		p.AddUnlessThere(unix.SYS_MKNODAT, here, name, unix.S_IFREG|0o444)
	}
}

// goTo moves to a folder of the box, and makes it if need be. It follows no link, since an earlier box may have left
// one in the home or the project.
func (p *placer) goTo(dir string) {
	if !p.folders[dir] {
		p.makeMountPoint(dir, true)
	}
	p.open(dir, true, followNoLink)
	p.Add(unix.SYS_FCHDIR, opened)
	p.Add(unix.SYS_CLOSE, opened)
}

// changeMountAt changes the attributes of the one mount at a folder of the box.
func (p *placer) changeMountAt(dir string, attr unix.MountAttr) {
	p.Path = dir
	p.open(dir, true, followNoLink)
	p.setAttributes(opened, 0, attr)
	p.Add(unix.SYS_CLOSE, opened)
}
