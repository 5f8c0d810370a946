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

// Linux refuses to rename or remove a mount point only for a process whose own namespace has that mount. A box can
// make a namespace, swap its root, and drop them all. So the box gets a copy of its mounts, on top of the first set.
// Every namespace that it makes inherits those below, and can neither reach nor drop them.

// Enclose mounts the filtered folders and the plan's Covers, and covers the box's mounts with their copy.
func (b *box) Enclose(filter wall.Filter) (err error) {
	if len(b.overlaid)+len(b.filtered)+len(b.pins)+len(b.locked)+len(b.standIns) == 0 && !b.hides && !b.spread {
		return nil
	}
	if b.below, err = os.OpenFile(fmt.Sprintf("/proc/%d/root", b.PID()), unix.O_PATH, 0); err != nil {
		return err
	}
	err = b.withFilter(b.filtered, filter, func(s *mounter, devices []int) (err error) {
		for i, dir := range b.filtered {
			s.mountFuse(devices[i], dir)
		}
		s.cover(b.covers, "")
		for _, path := range b.standIns { // bubblewrap would follow a link.
			s.bind(plan.Self, path, true)
		}
		s.bind("/", "/", false)
		// These are below only, so that moving a file into or out of one is still a rename.
		for _, dir := range b.pins {
			s.bind(dir, dir, false)
		}
		if len(b.locked) > 0 || b.spread {
			s.joinMounts() // This time it arrives in the copy.
		}
		if b.spread {
			s.Add(unix.SYS_MOUNT, 0, s.Text("/"), 0, unix.MS_REC|unix.MS_SHARED)
		}
		for i := 0; i < len(b.locked) && err == nil; i++ {
			b.held[b.locked[i]], err = s.hold(b.locked[i])
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot protect the project's files in the box: %w", err)
	}
	return nil
}

// withFilter makes the calls that mount adds, given a FUSE device for each of dirs, and then has filter serve those.
func (b *box) withFilter(dirs []string, filter wall.Filter, mount func(s *mounter, devices []int) error) error {
	s, err := enter(b.Mounts)
	if err != nil {
		return err
	}
	defer s.close()
	devices := make([]int, len(dirs))
	for i := range devices {
		if devices[i], err = s.openFuse(); err != nil {
			return err
		}
	}
	s.joinMounts()
	if err = mount(s, devices); err == nil {
		err = s.Run()
	}
	for i, dir := range dirs {
		if err == nil {
			go filter.Serve(dir, devices[i])
		} else {
			unix.Close(devices[i])
		}
	}
	return err
}

// Protect puts back the mounts that protect or hide a path. Linux drops one when the host replaces the file under it.
func (b *box) Protect() (paths []string, _ error) {
	b.mounting.Lock()
	defer b.mounting.Unlock()
	for _, mount := range b.overlaid {
		if mount.IsEnvFile() {
			continue
		}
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
		if err := b.renew(source, mount.Path); err != nil && !errors.Is(err, unix.ENOENT) {
			return paths, fmt.Errorf("%s was replaced, and cannot be protected again: %w", mount.Path, err)
		}
	}
	return paths, nil
}

// Overmount tries again while the file comes and goes. Nothing is left to cover once it, or the box, is gone.
func (b *box) Overmount(path string, data []byte) (err error) {
	b.mounting.Lock()
	defer b.mounting.Unlock()
	for range 5 {
		if err = b.coverOnce(path, data); !errors.Is(err, unix.ENOENT) {
			return err
		}
		if _, err := os.Lstat(fmt.Sprintf("/proc/%d/root%s", b.PID(), path)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

func (b *box) coverOnce(path string, data []byte) error {
	s, err := enter(b.Mounts)
	if err != nil {
		return err
	}
	defer s.close()
	s.joinMounts()
	for _, dir := range b.layers {
		if hostfs.Within(path, dir) {
			s.forgetAbsent(dir)
		}
	}
	if covers := []plan.Mount{{Path: path, Data: data}}; b.below == nil {
		s.cover(covers, "")
	} else {
		s.Add(unix.SYS_FCHDIR, b.below.Fd())
		s.cover(covers, ".", "")
	}
	return s.Run()
}

// renew makes a read-only mount in the box's view, and in the mounts below that.
func (b *box) renew(source, target string) error {
	s, err := enter(b.Mounts)
	if err != nil {
		return err
	}
	defer s.close()
	s.joinMounts()
	s.bind(source, target, true)
	s.Add(unix.SYS_FCHDIR, b.below.Fd())
	s.bind("."+source, "."+target, true)
	return s.Run()
}
