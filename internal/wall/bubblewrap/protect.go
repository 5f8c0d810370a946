package bubblewrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

// A mount protects a path from being renamed or removed, but only against a process whose own namespace has that
// mount. A box could make a namespace, swap its root there, and so shed all its mounts while it keeps a folder open.
//
// So a box gets two sets of mounts. The upper set is a copy of the lower one, mounted on top of it, and is the box's
// root. Every namespace that the box makes inherits the lower set too, and can neither reach nor shed it.

// overmountAttempts is how often Overmount tries while a file keeps being replaced.
const overmountAttempts = 5

// enclosure is the part of a plan that Enclose applies. The lists are the plan's of the same names.
type enclosure struct {
	filtered, pins, locked, standIns []string
	envFiles                         []plan.Mount
	// hidesPaths says that some mount hides a path.
	hidesPaths bool
}

func enclosureOf(p plan.Plan) enclosure {
	e := enclosure{filtered: p.Filtered, pins: p.Pins, locked: p.Locked, standIns: p.StandIns}
	for _, m := range p.Mounts {
		if m.IsEnvFile() {
			e.envFiles = append(e.envFiles, m)
		}
		if m.Access() == plan.Hidden {
			e.hidesPaths = true
		}
	}
	return e
}

// needsEnclosing reports false only for a box that has nothing to protect, and nothing else for Enclose to do.
func (b *box) needsEnclosing() bool {
	e := b.enclosure
	paths := len(b.overmounts) + len(e.filtered) + len(e.pins) + len(e.locked) + len(e.standIns)
	return paths > 0 || e.hidesPaths || b.propagate
}

// Enclose makes the last mounts, and then the upper set.
func (b *box) Enclose(filter wall.Filter) error {
	if !b.needsEnclosing() {
		return nil
	}

	// Until the guest starts the command, its root is that of the lower set.
	lowerRoot, err := os.OpenFile(b.pathInBox(""), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	b.lowerRoot = lowerRoot

	if err := b.mountWithFilter(b.enclosure.filtered, filter, b.addEnclosure); err != nil {
		return fmt.Errorf("cannot protect the project's files in the box: %w", err)
	}
	return nil
}

// pathInBox returns the host's way to a path as the guest sees it.
func (b *box) pathInBox(path string) string {
	return fmt.Sprintf("/proc/%d/root%s", b.PID(), path)
}

// addEnclosure adds the calls of Enclose to a script. devices has a FUSE device for each filtered folder.
func (b *box) addEnclosure(m *mounter, devices []int) error {
	e := b.enclosure
	for i, dir := range e.filtered {
		m.mountFuse(devices[i], dir)
	}
	m.overmountFiles(e.envFiles, upper)
	for _, path := range e.standIns {
		// Where the path is a link, this mounts over the link itself.
		m.bindReadOnly(plan.Self, path)
	}

	// This makes the upper set. The child itself stays in the lower one until it joins the namespace again.
	m.bind("/", "/")

	// A pin is a mount only in the lower set. That is enough to keep the folder from being renamed, and moving a file
	// into or out of it remains a rename, which it would not be across mounts.
	for _, dir := range e.pins {
		m.bind(dir, dir)
	}

	if len(e.locked) > 0 || b.propagate {
		m.joinMounts()
	}
	if b.propagate {
		m.Add(unix.SYS_MOUNT, 0, m.Text("/"), 0, unix.MS_REC|unix.MS_SHARED)
	}
	for _, path := range e.locked {
		fd, err := m.openAndKeep(path)
		if err != nil {
			return err
		}
		b.lockedMounts[path] = fd
	}
	return nil
}

// addCalls adds to a script whose child is in the box's mounts. devices has a FUSE device for each filtered folder.
type addCalls func(m *mounter, devices []int) error

// mountWithFilter runs the script that add writes, and then has filter serve each of dirs, which add has mounted.
func (b *box) mountWithFilter(dirs []string, filter wall.Filter, add addCalls) error {
	m, err := newMounter(b.Mounts)
	if err != nil {
		return err
	}
	defer m.close()

	var devices []int
	for range dirs {
		device, err := m.openFuse()
		if err != nil {
			closeAll(devices)
			return err
		}
		devices = append(devices, device)
	}

	m.joinMounts()
	if err := add(m, devices); err != nil {
		closeAll(devices)
		return err
	}
	if err := m.Run(); err != nil {
		closeAll(devices)
		return err
	}

	for i, dir := range dirs {
		go filter.Serve(dir, devices[i])
	}
	return nil
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

// Protect puts back the mounts that protect or hide a path. Linux drops such a mount when the host replaces the file
// under it, as an editor or `git config` does.
func (b *box) Protect() ([]string, error) {
	b.mounting.Lock()
	defer b.mounting.Unlock()

	var paths []string
	for _, m := range b.overmounts {
		if m.IsEnvFile() {
			continue
		}
		paths = append(paths, m.Path)

		// ENOENT means that the path has gone again, and then there is nothing to protect.
		if err := b.protectAgain(m); err != nil && !errors.Is(err, unix.ENOENT) {
			return paths, fmt.Errorf("%s was replaced, and cannot be protected again: %w", m.Path, err)
		}
	}
	return paths, nil
}

// protectAgain renews one overmount if the host may have replaced what lies under it.
func (b *box) protectAgain(m plan.Mount) error {
	was := b.stamps[m.Path]
	now := hostfs.StampOf(m.Path)
	b.stamps[m.Path] = now

	info, err := os.Lstat(m.Path)
	if err != nil || !mayBeReplaced(info, was, now) {
		return nil //nolint:nilerr // A path that is absent needs no mount.
	}

	if m.Kind == plan.HostReadOnly {
		return b.renew(m.Path, m.Path)
	}
	return b.renew(plan.Empty(info.IsDir()), m.Path)
}

// mayBeReplaced reports whether a path is now a folder or a regular file that may be another than before.
func mayBeReplaced(info fs.FileInfo, was, now hostfs.Stamp) bool {
	if info.IsDir() {
		// A folder's stamp also changes with each entry that is added to it.
		return now.Inode != was.Inode
	}
	return info.Mode().IsRegular() && now != was
}

// renew mounts the box's source read-only at target, in both sets of mounts.
func (b *box) renew(source, target string) error {
	m, err := newMounter(b.Mounts)
	if err != nil {
		return err
	}
	defer m.close()

	m.joinMounts()
	m.bindReadOnly(upper+source, upper+target)
	m.enterLower(b.lowerRoot)
	m.bindReadOnly(lower+source, lower+target)
	return m.Run()
}

// Overmount tries again while the file comes and goes. It succeeds without a mount once the file or the box is gone.
func (b *box) Overmount(path string, data []byte) error {
	b.mounting.Lock()
	defer b.mounting.Unlock()

	var err error
	for range overmountAttempts {
		err = b.overmountOnce(path, data)
		if !errors.Is(err, unix.ENOENT) {
			return err
		}
		if _, err := os.Lstat(b.pathInBox(path)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

func (b *box) overmountOnce(path string, data []byte) error {
	m, err := newMounter(b.Mounts)
	if err != nil {
		return err
	}
	defer m.close()

	m.joinMounts()
	for _, dir := range b.overlays {
		if hostfs.Within(path, dir) {
			m.forgetAbsent(dir)
		}
	}

	file := []plan.Mount{{Path: path, Data: data}}
	if b.lowerRoot == nil {
		m.overmountFiles(file, upper)
	} else {
		// The data is staged in the lower set, out of the box's reach, and is mounted first where the box can see it.
		m.enterLower(b.lowerRoot)
		m.overmountFiles(file, lower, upper)
	}
	return m.Run()
}
