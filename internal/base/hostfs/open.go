package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

var errNotRegular = errors.New("it is not a regular file")

// OpenCanonical is like os.OpenFile for a canonical path. It follows no link on the way, so a box that can write
// there cannot lead it elsewhere after the path has been checked.
func OpenCanonical(path string, flags int, mode fs.FileMode) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	// The kernel refuses a mode unless it may create the file.
	if flags&os.O_CREATE != 0 {
		how.Mode = uint64(mode.Perm())
	}
	return openat2(unix.AT_FDCWD, path, &how)
}

func openat2(dir int, path string, how *unix.OpenHow) (*os.File, error) {
	fd, err := unix.Openat2(dir, path, how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// OpenRoot is like os.OpenRoot for a canonical path, and follows no link on the way to it.
func OpenRoot(path string) (*os.Root, error) {
	dir, err := OpenCanonical(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return reopenAsRoot(dir)
}

// reopenAsRoot goes through /proc, because package os can make a root only from a path.
func reopenAsRoot(dir *os.File) (*os.Root, error) {
	return os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(dir.Fd())))
}

// Open opens the regular file at a canonical path for reading. It follows no link, and does not wait on a pipe.
func (t Tree) Open(path string) (fs.File, error) {
	found := t.entryAt(path)
	if found.err != nil {
		return nil, found.err
	}
	if !found.info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	if t.FS != nil {
		return t.FS.Open(nameInFS(path))
	}

	file, err := OpenCanonical(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	// A box may have replaced the file since the check above.
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errNotRegular
	}
	return file, nil
}

// Read returns the content of the file that Open would give. It returns at most limit+1 bytes, so that the caller
// can tell a file that is too large.
func (t Tree) Read(path string, limit int64) ([]byte, error) {
	file, err := t.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}
