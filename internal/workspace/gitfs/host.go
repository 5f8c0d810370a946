package gitfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"boxenv/internal/workspace/gitfs/gitrules"
)

// This file has the filter's calls on files. A box may have put a link anywhere in a path, so none of them ever follows
// one. They return the kernel's own error numbers, which the filter passes on to the box.

// permissions is the part of a file's mode that a box can set.
const permissions = 0o777

// open is like open(2), but follows no link in any part of the path, and does not wait on a pipe.
func open(path string, flags int, mode uint32) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	// Unlike open(2), openat2 refuses a flag or a mode that would have no effect.
	if flags&unix.O_PATH == 0 {
		how.Flags |= unix.O_NONBLOCK
	}
	if flags&unix.O_CREAT != 0 {
		how.Mode = uint64(mode & permissions)
	}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

// openAsOwner is like open, but a regular file's own mode does not stop it. The kernel has checked the box's access
// already. It lets a caller through who is root in a namespace of its own, as gVisor is, and the filter must too.
func openAsOwner(path string, flags int, mode uint32) (int, error) {
	fd, openErr := open(path, flags, mode)
	if !errors.Is(openErr, unix.EACCES) {
		return fd, openErr
	}

	// If the mode cannot be changed, the first error stands.
	file, err := open(path, unix.O_PATH, 0)
	if err != nil {
		return -1, openErr
	}
	defer unix.Close(file)
	stat, err := fstat(file)
	if err != nil || !isRegular(stat) {
		return -1, openErr
	}
	if err := unix.Chmod(nameOf(file), stat.Mode&permissions|0o600); err != nil {
		return -1, openErr
	}

	fd, err = open(path, flags, mode)
	_ = unix.Chmod(nameOf(file), stat.Mode&permissions) // A chmod of this file has just worked, so this one does too.
	return fd, err
}

// openRegular opens a regular file for reading. For anything else it returns EPERM.
func openRegular(path string) (*os.File, unix.Stat_t, error) {
	fd, err := open(path, unix.O_RDONLY, 0)
	if err != nil {
		return nil, unix.Stat_t{}, err
	}
	stat, err := fstat(fd)
	if err != nil || !isRegular(stat) {
		unix.Close(fd)
		return nil, stat, unix.EPERM
	}
	return os.NewFile(uintptr(fd), path), stat, nil
}

func openFolder(path string) (*os.File, error) {
	fd, err := open(path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// nameOf returns a path that leads to an open file whatever has become of its own, for the calls that take a path.
func nameOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func fstat(fd int) (unix.Stat_t, error) {
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	return stat, err
}

func lstat(path string) (unix.Stat_t, error) {
	fd, err := open(path, unix.O_PATH, 0)
	if err != nil {
		return unix.Stat_t{}, err
	}
	defer unix.Close(fd)
	return fstat(fd)
}

func exists(path string) bool {
	_, err := lstat(path)
	return err == nil
}

func fileType(stat unix.Stat_t) uint32 { return stat.Mode & unix.S_IFMT }

func isDir(stat unix.Stat_t) bool { return fileType(stat) == unix.S_IFDIR }

func isRegular(stat unix.Stat_t) bool { return fileType(stat) == unix.S_IFREG }

func readLink(path string) ([]byte, error) {
	fd, err := open(path, unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)

	buffer := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(fd, "", buffer)
	if err != nil {
		return nil, err
	}
	return buffer[:size], nil
}

// inFolder calls do with a descriptor of path's folder, and with path's name in that folder.
func inFolder(path string, do func(dir int, name string) error) error {
	dir, err := open(filepath.Dir(path), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return do(dir, filepath.Base(path))
}

func unlink(path string) error {
	return inFolder(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
}

func rmdir(path string) error {
	return inFolder(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
}

func mkdir(path string, mode uint32) error {
	return inFolder(path, func(dir int, name string) error { return unix.Mkdirat(dir, name, mode) })
}

func symlink(target, path string) error {
	return inFolder(path, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) })
}

func rename(from, to string, flags uint) error {
	return inFolder(from, func(fromDir int, fromName string) error {
		return inFolder(to, func(toDir int, toName string) error {
			return unix.Renameat2(fromDir, fromName, toDir, toName, flags)
		})
	})
}

func hardLink(from, to string) error {
	return inFolder(from, func(fromDir int, fromName string) error {
		return inFolder(to, func(toDir int, toName string) error {
			return unix.Linkat(fromDir, fromName, toDir, toName, 0)
		})
	})
}

// makeParents makes the missing folders above path, for their owner only.
func makeParents(path string) error {
	parent := filepath.Dir(path)
	if exists(parent) {
		return nil
	}
	if err := makeParents(parent); err != nil {
		return err
	}
	return mkdir(parent, 0o700)
}

// maxSize returns the size of the largest file of a checked class that the filter reads into memory.
func maxSize(class gitrules.Class) int64 {
	if class == gitrules.Index || class == gitrules.SharedIndex || class == gitrules.Todo {
		return 1 << 30
	}
	return 4 << 20
}

// read returns the content of a checked file. That is nil only if there is an error, even for an empty file.
func read(path string, class gitrules.Class) ([]byte, unix.Stat_t, error) {
	file, stat, err := openRegular(path)
	if err != nil {
		return nil, stat, err
	}
	defer file.Close()
	if stat.Size > maxSize(class) {
		return nil, stat, unix.EFBIG
	}

	content := make([]byte, stat.Size)
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, stat, err
	}
	return content, stat, nil
}

// fill writes a new file, and gives it the times of the file that it stands for. Git trusts an index only for the files
// that are older than the index itself, so a later time could make it miss a change.
func fill(file *os.File, content io.Reader, like unix.Stat_t) error {
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return unix.UtimesNano(nameOf(int(file.Fd())), []unix.Timespec{like.Atim, like.Mtim})
}

// put replaces the file at path, by way of the name temporary. The new file gets the mode and the times of like. If put
// fails, path keeps its old content.
func put(path, temporary string, content io.Reader, like unix.Stat_t) error {
	_ = unlink(temporary) // One may be left from a kill. If it stays, the open fails.
	fd, err := open(temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, like.Mode)
	if err != nil {
		return err
	}

	if err := fillAndRename(os.NewFile(uintptr(fd), temporary), path, content, like); err != nil {
		_ = unlink(temporary) // The error to report is the first one.
		return err
	}
	return nil
}

// fillAndRename fills and closes a new file, and renames it to path only if all of that has worked.
func fillAndRename(file *os.File, path string, content io.Reader, like unix.Stat_t) error {
	if err := fill(file, content, like); err != nil {
		file.Close()
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return rename(file.Name(), path, 0)
}

func ignoreAbsent(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}
