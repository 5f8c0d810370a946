package inner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"boxenv/internal/plan/innerbox"
)

const noSetuidOrDevices = unix.MS_NOSUID | unix.MS_NODEV

// access says whether a mount can be written.
type access int

const (
	// asBefore leaves the mount as writable as its source is.
	asBefore access = iota
	readOnly
)

// mountAll turns this process's copy of the box's mounts into the inner box's. The program can undo none of it: it
// has no capability in this namespace, and in any namespace that it makes, the kernel locks what it inherits.
func mountAll(rules innerbox.Rules, program *innerbox.Program) error {
	for _, name := range rules.Make {
		// The folder may be there already.
		_ = os.Mkdir(filepath.Join(rules.Home, name), 0o700)
	}
	if err := restoreProgram(rules, program.Name); err != nil {
		return err
	}
	if err := replaceEtcFiles(); err != nil {
		return err
	}
	if err := unix.Mount("proc", "/proc", "proc", noSetuidOrDevices|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := mountDevices(); err != nil {
		return err
	}

	hidden := slices.Concat(rules.Private, program.Hide)
	if err := rebuild(rules.Home, hidden); err != nil {
		return err
	}
	return hideElsewhere(rules, hidden)
}

// restoreProgram mounts the program's real files back over the stand-ins at their paths.
func restoreProgram(rules innerbox.Rules, name string) error {
	for path, standIn := range rules.StandIns {
		if standIn.Program != name || standIn.Copy == "" || !exists(path) {
			continue
		}
		if err := bind(unix.AT_FDCWD, standIn.Copy, path, readOnly); err != nil {
			return err
		}
	}
	return nil
}

// replaceEtcFiles mounts the files that the plan has made for inner boxes over those of /etc.
func replaceEtcFiles() error {
	for _, name := range namesIn(innerbox.Etc) {
		target := filepath.Join("/etc", name)
		if !exists(target) {
			continue
		}
		if err := bind(unix.AT_FDCWD, filepath.Join(innerbox.Etc, name), target, readOnly); err != nil {
			return err
		}
	}
	return nil
}

// mountDevices gives the inner box its own terminals, and neither the box's shared memory nor its socket for calls.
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

	const options = "newinstance,ptmxmode=0666,mode=620"
	return unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, options)
}

// hideElsewhere hides what the patterns match, apart from the top of the home, where rebuild has left it out.
func hideElsewhere(rules innerbox.Rules, patterns []string) error {
	for _, pattern := range patterns {
		if filepath.Dir(pattern) == rules.Home {
			continue
		}

		// Glob fails only for a malformed pattern, which the check of the config has refused.
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if err := hide(path, rules.Empty); err != nil {
				return err
			}
		}
	}
	return nil
}

// hide mounts an empty folder or the file emptyFile over a path.
func hide(path, emptyFile string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // What this process cannot reach, the program cannot reach either.
	}
	if info.IsDir() {
		return unix.Mount("tmpfs", path, "tmpfs", noSetuidOrDevices|unix.MS_RDONLY, "mode=755")
	}
	return bind(unix.AT_FDCWD, emptyFile, path, readOnly)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// rebuild mounts a new folder over dir, with the same entries apart from sockets and those that match a pattern in
// hidden. The files directly in it become read-only.
//
// A mount over each hidden file would not do. Linux drops such a mount when the agent replaces the file, and the file
// may not exist yet.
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
	if err := unix.Mount("tmpfs", dir, "tmpfs", noSetuidOrDevices, "mode=755"); err != nil {
		return err
	}

	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type() == fs.ModeSocket || matchesAny(hidden, path) {
			continue
		}

		// The outer box may have removed the entry since it was listed.
		if err := carryOver(int(old.Fd()), entry, path); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

func matchesAny(patterns []string, path string) bool {
	for _, pattern := range patterns {
		if matches, _ := filepath.Match(pattern, path); matches {
			return true
		}
	}
	return false
}

// carryOver makes an entry of the folder with the descriptor old appear at path.
func carryOver(old int, entry fs.DirEntry, path string) error {
	switch {
	case entry.Type() == fs.ModeSymlink:
		// A link that cannot be read gets an empty target, which Symlink refuses with ENOENT.
		target := make([]byte, unix.PathMax)
		size, _ := unix.Readlinkat(old, entry.Name(), target)
		return os.Symlink(string(target[:max(size, 0)]), path)

	case entry.IsDir():
		if err := os.Mkdir(path, 0o755); err != nil {
			return err
		}
		return bind(old, entry.Name(), path, asBefore)

	default:
		if err := unix.Mknod(path, unix.S_IFREG, 0); err != nil {
			return err
		}
		return bind(old, entry.Name(), path, readOnly)
	}
}

// bind mounts source, with the mounts below it, at target. A relative source starts at the folder with the descriptor
// dir. A link at target is followed, and one at source is not.
func bind(dir int, source, target string, how access) error {
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	tree, err := unix.OpenTree(dir, source, flags)
	if err != nil {
		return fmt.Errorf("%s: %w", target, err)
	}
	defer unix.Close(tree)

	if how == readOnly {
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
