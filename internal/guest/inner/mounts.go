package inner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/plan/innerbox"

	"golang.org/x/sys/unix"
)

const harmless = unix.MS_NOSUID | unix.MS_NODEV

// mount turns this copy of the box's mounts into the inner box's. The program can undo none of it: it has
// no capability in this namespace, and in any that it makes, the kernel locks what it inherits.
func (r Rules) mount(p *innerbox.Program) error {
	hidden := slices.Concat(r.Private, p.Hide)
	for _, name := range r.Make {
		_ = os.Mkdir(filepath.Join(r.Home, name), 0o700) // It may be there.
	}
	for path, standIn := range r.StandIns {
		if standIn.Program == p.Name && standIn.Copy != "" && exists(path) {
			if err := bind(unix.AT_FDCWD, standIn.Copy, path, true); err != nil {
				return err
			}
		}
	}
	for _, name := range namesIn(innerbox.Etc) {
		if exists("/etc/" + name) {
			if err := bind(unix.AT_FDCWD, innerbox.Etc+"/"+name, "/etc/"+name, true); err != nil {
				return err
			}
		}
	}
	if err := unix.Mount("proc", "/proc", "proc", harmless|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := mountDevices(); err != nil {
		return err
	}
	if err := rebuild(r.Home, hidden); err != nil {
		return err
	}
	for _, pattern := range hidden {
		if filepath.Dir(pattern) == r.Home { // rebuild has left it out.
			continue
		}
		paths, _ := filepath.Glob(pattern) // The config's check has read it.
		for _, path := range paths {
			if err := r.hide(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// mountDevices gives the inner box its own terminals, and none of the box's shared memory.
func mountDevices() error {
	if err := rebuild("/dev", []string{"/dev/shm", "/dev/pts"}); err != nil {
		return err
	}
	if err := os.Mkdir("/dev/shm", 0o700); err != nil {
		return err
	}
	if err := os.Mkdir("/dev/pts", 0o755); err != nil {
		return err
	}
	return unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620")
}

// hide covers a file or a folder with an empty one.
func (r Rules) hide(path string) error {
	info, absent := os.Stat(path)
	if absent != nil {
		return nil
	}
	if info.IsDir() {
		return unix.Mount("tmpfs", path, "tmpfs", harmless|unix.MS_RDONLY, "mode=755")
	}
	return bind(unix.AT_FDCWD, r.Empty, path, true)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// rebuild covers a folder with one that has the same entries, apart from sockets and the hidden ones. Its files are read-only.
// A mount over a hidden file would not do: Linux drops that when the agent replaces the file, and it may not exist yet.
func rebuild(dir string, hidden []string) error {
	old, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer old.Close()
	entries, err := old.ReadDir(-1)
	if err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", harmless, "mode=755"); err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type() == fs.ModeSocket, slices.ContainsFunc(hidden, func(pattern string) bool { ok, _ := filepath.Match(pattern, path); return ok }):
			continue
		case entry.Type() == fs.ModeSymlink:
			target := make([]byte, unix.PathMax)
			n, _ := unix.Readlinkat(int(old.Fd()), entry.Name(), target)
			err = os.Symlink(string(target[:max(n, 0)]), path)
		case entry.IsDir():
			if err := os.Mkdir(path, 0o755); err != nil {
				return err
			}
			err = bind(int(old.Fd()), entry.Name(), path, false)
		default:
			if err := unix.Mknod(path, unix.S_IFREG, 0); err != nil {
				return err
			}
			err = bind(int(old.Fd()), entry.Name(), path, true)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) { // It may have just gone.
			return err
		}
	}
	return nil
}

func bind(dir int, source, target string, readOnly bool) error {
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	tree, err := unix.OpenTree(dir, source, flags)
	if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	defer unix.Close(tree)
	if readOnly {
		err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	err = unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
	if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	return nil
}
