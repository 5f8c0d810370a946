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

// This file changes the mounts of a box in which something runs. That can rename and link while it happens, so no path in the box is trusted.

// Unlock clears the read-only flag of the mounts themselves, so a program that is in the project already can write too.
// It goes by the descriptors that Enclose has held since before the command started.
func (b *box) Unlock(p plan.Plan, filter wall.Filter, boxFile *os.File) error {
	if err := b.Keep(boxFile); err != nil {
		return err
	}
	b.mounting.Lock()
	defer b.mounting.Unlock()
	b.overlaid = p.Overmounts()
	return b.withFilter(p.Filtered, filter, func(s *mounter, devices []int) error {
		for i, dir := range p.Filtered { // What is under the filter stays read-only, for whoever has it open.
			s.Add(unix.SYS_FCHDIR, uintptr(b.held[dir]))
			s.mountFuse(devices[i], ".")
		}
		for _, path := range b.locked {
			if !slices.Contains(p.Filtered, path) {
				s.change(uintptr(b.held[path]), 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
			}
		}
		return nil
	})
}

// Show copies the mount in a namespace of its own, since only there may a user without privileges.
func (b *box) Show(path string, seen fs.FileInfo) error {
	s, err := enter(b.Mounts)
	if err != nil {
		return err
	}
	defer s.close()
	s.Add(unix.SYS_UNSHARE, unix.CLONE_NEWNS)
	s.clone(path, true)
	treeFD, treeErr := s.keep()
	s.joinMounts()
	root, rootErr := s.hold("/")
	s.clone("/", false) // The box's root is read-only, and this copy of it is not.
	s.change(opened, 0, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	writable, writableErr := s.keep()
	tree := os.NewFile(uintptr(treeFD), path)
	defer func() { _, _, _ = tree.Close(), unix.Close(root), unix.Close(writable) }()
	if err := errors.Join(treeErr, rootErr, writableErr); err != nil {
		return err
	}
	err = s.Run()
	if now, statErr := tree.Stat(); err != nil || statErr != nil || !os.SameFile(now, seen) {
		return errors.Join(fmt.Errorf("%s is no longer what it was when the box asked", path), err)
	}
	target, err := mountPoint(writable, path, seen.IsDir())
	if err == nil {
		unix.Close(target)
		target, err = mountPoint(root, path, seen.IsDir())
	}
	if err != nil {
		return fmt.Errorf("the box has something of its own in the way of %s: %w", path, err)
	}
	defer unix.Close(target)
	s.begin()
	s.joinMounts()
	s.Add(unix.SYS_MOVE_MOUNT, tree.Fd(), s.Text(""), uintptr(target), s.Text(""), unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	return s.Run()
}

// mountPoint makes a path under root, follows no link, and returns its descriptor.
func mountPoint(root int, path string, isDir bool) (int, error) {
	name, rest, deeper := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if deeper || isDir {
		_ = unix.Mkdirat(root, name, 0o755) // It may be there.
	} else {
		_ = unix.Mknodat(root, name, unix.S_IFREG, 0) // It may outlast the run, and must not pass for an empty file then.
	}
	fd, err := unix.Openat2(root, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil || !deeper {
		return fd, err
	}
	defer unix.Close(fd)
	return mountPoint(fd, rest, isDir)
}
