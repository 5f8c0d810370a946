package hostfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Read returns at most limit+1 bytes of the regular file at a canonical path. It follows no link on the way, so
// a box that can write there cannot lead it elsewhere, and it opens no pipe.
func (t Tree) Read(path string, limit int64) ([]byte, error) {
	if found := t.look(path); found.err != nil {
		return nil, found.err
	} else if !found.info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if t.FS != nil {
		return fs.ReadFile(t.FS, filepath.Join(".", path))
	}
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return io.ReadAll(io.LimitReader(file, limit+1))
}
