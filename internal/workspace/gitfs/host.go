package gitfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// This file is all that touches files. A box may have put a link anywhere, so none is ever followed.

func open(path string, flags int, mode uint32) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flags&unix.O_PATH == 0 {
		how.Flags |= unix.O_NONBLOCK
	}
	if flags&unix.O_CREAT != 0 {
		how.Mode = uint64(mode & 0o777)
	}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

// openAsOwner passes over a file's mode. The kernel has checked that, and lets through a caller that is root in a namespace of its own, as gVisor is.
func openAsOwner(path string, flags int, mode uint32) (int, error) {
	fd, err := open(path, flags, mode)
	if errors.Is(err, unix.EACCES) {
		_ = using(path, func(file int) error { // Then the first error stands.
			var stat unix.Stat_t
			if unix.Fstat(file, &stat) != nil || !isRegular(stat) || unix.Chmod(byName(file), stat.Mode&0o777|0o600) != nil {
				return nil
			}
			fd, err = open(path, flags, mode)
			return unix.Chmod(byName(file), stat.Mode&0o777)
		})
	}
	return fd, err
}

// using calls do with a descriptor for what is at path, be that a link.
func using(path string, do func(fd int) error) error {
	fd, err := open(path, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return do(fd)
}

// within calls do with path's folder, and its name there.
func within(path string, do func(dir int, name string) error) error {
	return using(filepath.Dir(path), func(dir int) error { return do(dir, filepath.Base(path)) })
}

func between(from, to string, do func(fromDir int, from string, toDir int, to string) error) error {
	return within(from, func(fromDir int, from string) error {
		return within(to, func(toDir int, to string) error { return do(fromDir, from, toDir, to) })
	})
}

func byName(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func lstat(path string) (stat unix.Stat_t, err error) {
	err = using(path, func(fd int) error { return unix.Fstat(fd, &stat) })
	return stat, err
}

func isDir(stat unix.Stat_t) bool     { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }
func isRegular(stat unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFREG }

func unlink(path string, flags int) error {
	return within(path, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
}

func openRegular(path string) (*os.File, unix.Stat_t, error) {
	var stat unix.Stat_t
	fd, err := open(path, unix.O_RDONLY, 0)
	if err != nil {
		return nil, stat, err
	}
	if unix.Fstat(fd, &stat) != nil || !isRegular(stat) {
		unix.Close(fd)
		return nil, stat, unix.EPERM
	}
	return os.NewFile(uintptr(fd), path), stat, nil
}

// read returns a checked file. Its content is nil only with an error.
func read(path string, kind class) ([]byte, unix.Stat_t, error) { return readInto(nil, path, kind) }

func readInto(buffer []byte, path string, kind class) ([]byte, unix.Stat_t, error) {
	file, stat, err := openRegular(path)
	if err != nil {
		return nil, stat, err
	}
	defer file.Close()
	if stat.Size > 1<<30 || stat.Size > 4<<20 && kind != index && kind != shared && kind != todo {
		return nil, stat, unix.EFBIG
	}
	content := slices.Grow(buffer[:0], int(stat.Size)+1)[:stat.Size]
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, stat, err
	}
	return content, stat, nil
}

// fill writes a new file. It gets the time of the one that it stands for, by which git knows what an index can vouch for.
func fill(file *os.File, content io.Reader, like unix.Stat_t) error {
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return unix.UtimesNano(byName(int(file.Fd())), []unix.Timespec{like.Atim, like.Mtim})
}

// put replaces the file at path, by way of the name temporary. If it fails, path keeps its old content.
func put(path, temporary string, content io.Reader, like unix.Stat_t) error {
	_ = unlink(temporary, 0) // The next call fails if it is still there.
	fd, err := open(temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, like.Mode)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), temporary)
	if err := fill(file, content, like); err != nil {
		file.Close()
		_ = unlink(temporary, 0)
		return err
	}
	if err := file.Close(); err != nil {
		_ = unlink(temporary, 0)
		return err
	}
	if err := between(temporary, path, unix.Renameat); err != nil {
		_ = unlink(temporary, 0)
		return err
	}
	return nil
}

// hostLock is the file by which git's processes take turns to replace path. No box can write it.
type hostLock struct {
	path      string
	file      *os.File
	committed hostfs.Stamp
}

func tryLock(path string, mode uint32) (*hostLock, error) {
	fd, err := open(path+".lock", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	return &hostLock{path: path, file: os.NewFile(uintptr(fd), path+".lock")}, nil
}

// takeLock waits a second for it.
func takeLock(path string, mode uint32) (held *hostLock, err error) {
	for range 200 {
		if held, err = tryLock(path, mode); !errors.Is(err, unix.EEXIST) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return held, err
}

// isOurs is false once somebody has removed it as stale.
func (l *hostLock) isOurs() bool {
	var ours unix.Stat_t
	return unix.Fstat(int(l.file.Fd()), &ours) == nil && ours.Nlink > 0
}

func (l *hostLock) drop() error {
	defer l.file.Close()
	if !l.isOurs() {
		return nil
	}
	return unlink(l.path+".lock", 0)
}

// commit ends the lock by giving path its content.
func (l *hostLock) commit(content []byte, like unix.Stat_t) error {
	if err := l.fillAndRename(content, like); err != nil {
		dropErr := l.drop()
		return errors.Join(err, dropErr)
	}
	l.committed = hostfs.StampAt(int(l.file.Fd()), "", unix.AT_EMPTY_PATH)
	return l.file.Close()
}

func (l *hostLock) fillAndRename(content []byte, like unix.Stat_t) error {
	if err := fill(l.file, bytes.NewReader(content), like); err != nil {
		return err
	}
	if err := unix.Fchmod(int(l.file.Fd()), like.Mode&0o777|0o400); err != nil {
		return err
	}
	if !l.isOurs() {
		return unix.ENOENT
	}
	return freeingLater(l.path, func() error { return between(l.path+".lock", l.path, unix.Renameat) })
}

// makePlain returns the index at path as a plain list. Git works on a copy, which no box can change meanwhile.
func makePlain(program git.Program, layout gitdir.Layout, path, scratch string) ([]byte, error) {
	content, stat, err := read(path, index)
	copied := filepath.Join(scratch, "plain-index")
	defer store.Remove(copied) //nolint:errcheck // The next one replaces it.
	if err == nil {
		err = put(copied, copied+".new", bytes.NewReader(content), stat)
	}
	if err == nil {
		err = program.Repo(layout).MakePlain(context.Background(), copied)
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(copied)
}

func ignoreAbsent(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

// freeingLater calls do, which removes or replaces the file at path, without waiting for a large one's pages to be freed.
func freeingLater(path string, do func() error) error {
	if fd, err := open(path, unix.O_PATH, 0); err == nil {
		defer func() { go unix.Close(fd) }()
	}
	return do()
}
