package gitfs

import (
	"bytes"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

const lockSuffix = ".lock"

// hostLock is git's lock on one of the host's files. To take it, git creates a file whose name ends in .lock. It writes
// the new content there, and renames that file over the old one. The filter does the same, and so takes turns with the
// host's git. No box can write the lock's file.
type hostLock struct {
	// path is that of the file which is locked.
	path string
	file *os.File
	// committed is the stamp that commit has given to the file at path.
	committed hostfs.Stamp
}

// tryLock returns EEXIST if another git has the lock.
func tryLock(path string, mode uint32) (*hostLock, error) {
	fd, err := open(path+lockSuffix, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	return &hostLock{path: path, file: os.NewFile(uintptr(fd), path+lockSuffix)}, nil
}

// waitForLock is like tryLock, but goes on trying for about a second.
func waitForLock(path string, mode uint32) (*hostLock, error) {
	const (
		tries = 200
		pause = 5 * time.Millisecond
	)
	for range tries {
		lock, err := tryLock(path, mode)
		if !errors.Is(err, unix.EEXIST) {
			return lock, err
		}
		time.Sleep(pause)
	}
	return nil, unix.EEXIST
}

// isOurs reports whether the lock's file still exists. Once somebody has removed it as stale, a file of that name is
// another git's.
func (l *hostLock) isOurs() bool {
	stat, err := fstat(int(l.file.Fd()))
	return err == nil && stat.Nlink > 0
}

// drop ends the lock, and leaves the locked file as it is.
func (l *hostLock) drop() error {
	defer l.file.Close()
	if !l.isOurs() {
		return nil
	}
	return unlink(l.path + lockSuffix)
}

// commit ends the lock by giving the locked file new content, with the mode and the times of like. If that fails, the
// file keeps its old content, and the lock is dropped.
func (l *hostLock) commit(content []byte, like unix.Stat_t) error {
	if err := l.replace(content, like); err != nil {
		dropErr := l.drop()
		return errors.Join(err, dropErr)
	}
	l.committed = stampOf(int(l.file.Fd()))
	return l.file.Close()
}

func (l *hostLock) replace(content []byte, like unix.Stat_t) error {
	if err := fill(l.file, bytes.NewReader(content), like); err != nil {
		return err
	}
	// A box must not be able to make a file unreadable for the host's git.
	const ownerReads = 0o400
	if err := unix.Fchmod(int(l.file.Fd()), like.Mode&permissions|ownerReads); err != nil {
		return err
	}
	if !l.isOurs() {
		return unix.ENOENT
	}
	return rename(l.path+lockSuffix, l.path, 0)
}

// stampOf returns the stamp of an open file.
func stampOf(fd int) hostfs.Stamp { return hostfs.StampAt(fd, "", unix.AT_EMPTY_PATH) }
