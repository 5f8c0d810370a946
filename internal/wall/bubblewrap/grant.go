package bubblewrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

// This file gives more to a box in which something runs. That can rename and link while it happens, so no path in the
// box is trusted, and mounts are reached by their descriptors.

// Unlock clears the read-only flag of the project's mounts themselves, so that a program which is in the project
// already can write too. It goes by the descriptors that Enclose opened before the command started.
func (b *box) Unlock(p plan.Plan, filter wall.Filter, boxFile *os.File) error {
	if err := b.Keep(boxFile); err != nil {
		return err
	}

	b.mounting.Lock()
	defer b.mounting.Unlock()
	b.overmounts = p.Overmounts()

	return b.mountWithFilter(p.Filtered, filter, func(m *mounter, devices []int) error {
		// The filter is a new mount on top. What is under it stays read-only, for whoever has that open.
		for i, dir := range p.Filtered {
			m.Add(unix.SYS_FCHDIR, uintptr(b.lockedMounts[dir]))
			m.mountFuse(devices[i], ".")
		}
		for _, path := range b.enclosure.locked {
			if !slices.Contains(p.Filtered, path) {
				m.makeWritable(uintptr(b.lockedMounts[path]))
			}
		}
		return nil
	})
}

// Show copies the host's mount at path, checks that it is what the user was asked about, and only then attaches it.
func (b *box) Show(path string, seen fs.FileInfo) error {
	m, err := newMounter(b.Mounts)
	if err != nil {
		return err
	}
	defer m.close()

	// A user without privileges can copy a mount only from a namespace of their own.
	m.Add(unix.SYS_UNSHARE, unix.CLONE_NEWNS)
	m.cloneReadOnly(path)
	treeFD, err := m.keep()
	if err != nil {
		return err
	}
	tree := os.NewFile(uintptr(treeFD), path)
	defer tree.Close()

	m.joinMounts()
	root, err := m.openAndKeep("/")
	if err != nil {
		return err
	}
	defer unix.Close(root)

	// The box's root is read-only, so the mount point is made through a writable copy that is attached nowhere.
	m.clone("/")
	m.makeWritable(opened)
	writableRoot, err := m.keep()
	if err != nil {
		return err
	}
	defer unix.Close(writableRoot)

	err = m.Run()
	if err != nil || !isStill(tree, seen) {
		return errors.Join(fmt.Errorf("%s is no longer what it was when the box asked", path), err)
	}

	target, err := openMountPoint(root, writableRoot, path, seen.IsDir())
	if err != nil {
		return fmt.Errorf("the box has something of its own in the way of %s: %w", path, err)
	}
	defer unix.Close(target)

	const byDescriptors = unix.MOVE_MOUNT_F_EMPTY_PATH | unix.MOVE_MOUNT_T_EMPTY_PATH
	m.beginScript()
	m.joinMounts()
	m.Add(unix.SYS_MOVE_MOUNT, tree.Fd(), m.Text(""), uintptr(target), m.Text(""), byDescriptors)
	return m.Run()
}

// isStill reports whether an open file is the one that was seen.
func isStill(file *os.File, seen fs.FileInfo) bool {
	now, err := file.Stat()
	return err == nil && os.SameFile(now, seen)
}

// openMountPoint makes a path through the writable copy of the box's root, and returns its descriptor in the real one.
func openMountPoint(root, writableRoot int, path string, isDir bool) (int, error) {
	made, err := makeAndOpen(writableRoot, path, isDir)
	if err != nil {
		return 0, err
	}
	unix.Close(made)

	return makeAndOpen(root, path, isDir)
}

// makeAndOpen returns a descriptor of a path below the folder dir, and makes what is missing. It follows no link.
func makeAndOpen(dir int, path string, isDir bool) (int, error) {
	name, rest, isDeeper := strings.Cut(strings.TrimPrefix(path, "/"), "/")

	// The name may be there already. If it cannot be made either, opening it says so.
	if isDeeper || isDir {
		_ = unix.Mkdirat(dir, name, 0o755)
	} else {
		// The file may outlast the run, in the box's home. With no permissions, it cannot pass for an empty file there.
		_ = unix.Mknodat(dir, name, unix.S_IFREG, 0)
	}

	fd, err := unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: followNoLink})
	if err != nil || !isDeeper {
		return fd, err
	}
	defer unix.Close(fd)
	return makeAndOpen(fd, rest, isDir)
}
