package gitfs

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// handle is an open file.
type handle struct {
	fd int

	// These are set while a checked file is written.
	filter  *Filter
	path    string
	written atomic.Bool
	whole   bool // the host has all that was written
}

// handles counts the box's open files. Each takes one of boxenv's descriptors, and the guard must not run out of them.
var handles atomic.Int64

var maxHandles = sync.OnceValue(func() int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It cannot fail.
	return int64(min(limit.Cur/4, 16384))
})

// counted has open make a handle, if there is room for one.
func counted(open func() error) error {
	err := error(unix.EMFILE)
	if handles.Add(1) <= maxHandles() {
		err = open()
	}
	if err != nil {
		handles.Add(-1)
	}
	return err
}

// contents tells a file's versions apart.
type contents struct {
	stamp hostfs.Stamp
	read  time.Time
}

const passedFlags = unix.O_ACCMODE | unix.O_TRUNC | unix.O_APPEND | unix.O_EXCL | unix.O_CREAT | unix.O_SYNC

func (n *node) Open(ctx context.Context, flags uint32) (file fs.FileHandle, answer uint32, _ syscall.Errno) {
	again, reading := takeRetry(ctx), flags&(unix.O_ACCMODE|unix.O_TRUNC) == 0
	defer again.drop()
	number := n.with("", func(path string, kind class) error {
		err := counted(func() (err error) {
			switch {
			case !reading:
				file, answer, err = n.openToWrite(path, kind, int(flags)&^unix.O_EXCL, 0)
			case again != nil && again.node == n:
				file, answer, err = again.open()
			default:
				file, answer, err = n.openToRead(path, kind)
			}
			return err
		})
		if n.filter.onlyOpened(path) {
			err = forget(err)
		}
		if errors.Is(err, unix.ESTALE) && reading {
			newRetry(ctx, path).keep()
		}
		return err
	})
	return file, answer, number
}

func (n *node) openToRead(path string, kind class) (*handle, uint32, error) {
	place := path
	if !kind.IsDirect() {
		var err error
		if place, _, err = n.filter.locate(path, kind); err != nil {
			return nil, 0, err
		}
	}
	fd, err := open(place, unix.O_RDONLY, 0)
	if err != nil {
		return nil, 0, err
	}
	now := &contents{hostfs.StampAt(fd, "", unix.AT_EMPTY_PATH), time.Now()}
	if told := n.told.Load().stamp; now.stamp.Inode.Number != told.Inode.Number || now.stamp.Size != told.Size && n.filter.onlyOpened(path) {
		unix.Close(fd)
		return nil, 0, unix.ESTALE // The kernel would read it by the wrong size.
	}
	// An index is never changed in place, and a lock that lies aside has been written through this node alone.
	if was := n.cached.Swap(now); was != nil && was.stamp == now.stamp && (kind == index || was.stamp.Before(was.read)) ||
		kind == lock && place != path {
		return &handle{fd: fd}, fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE, nil
	}
	return &handle{fd: fd}, fuse.FOPEN_NOFLUSH, nil
}

func (n *node) openToWrite(path string, kind class, flags int, mode uint32) (*handle, uint32, error) {
	fd, err := n.filter.openToWrite(path, kind, flags&passedFlags, mode)
	if err != nil || !kind.IsChecked() {
		return &handle{fd: fd}, fuse.FOPEN_NOFLUSH, err
	}
	n.filter.writers[path]++
	h := &handle{fd: fd, filter: n.filter, path: path}
	h.written.Store(true)
	return h, 0, nil
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (
	made *fs.Inode, file fs.FileHandle, answer uint32, _ syscall.Errno,
) {
	number := n.with(name, func(path string, kind class) error {
		var h *handle
		if err := counted(func() (err error) {
			h, answer, err = n.openToWrite(path, kind, int(flags)|unix.O_CREAT, mode)
			return err
		}); err != nil {
			return forget(err)
		}
		var stat unix.Stat_t
		err := unix.Fstat(h.fd, &stat)
		made, file = n.child(ctx, path, stat, out), h
		return err
	})
	return made, file, answer, number
}

func (h *handle) Read(_ context.Context, to []byte, at int64) (fuse.ReadResult, syscall.Errno) {
	size, err := unix.Pread(h.fd, to, at)
	return fuse.ReadResultData(to[:max(size, 0)]), errno(err)
}

func (h *handle) Write(_ context.Context, data []byte, at int64) (uint32, syscall.Errno) {
	size, err := unix.Pwrite(h.fd, data, at)
	h.written.Store(true)
	return uint32(max(size, 0)), errno(err)
}

func (h *handle) Fsync(context.Context, uint32) syscall.Errno { return errno(unix.Fsync(h.fd)) }

// isAtPath is false once the file has been renamed, removed or replaced.
func (h *handle) isAtPath() bool {
	return hostfs.StampAt(h.fd, "", unix.AT_EMPTY_PATH).Inode == hostfs.StampOf(h.filter.aside.of(h.path)).Inode
}

// Flush comes with every close, which waits for it.
func (h *handle) Flush(context.Context) syscall.Errno {
	if h.filter == nil {
		return 0
	}
	return h.filter.alone(func() (err error) {
		if h.written.Swap(false) && h.isAtPath() {
			h.whole, err = h.filter.publish(h.path, h.filter.Classify(h.path))
		}
		return err
	})
}

func (h *handle) Release(ctx context.Context) syscall.Errno {
	defer handles.Add(-1)
	defer unix.Close(h.fd)
	if h.filter == nil {
		return 0
	}
	flushed := h.Flush(ctx)
	// The writer is counted out even if the flush has failed.
	released := h.filter.alone(func() error {
		f := h.filter
		f.writers[h.path] = max(f.writers[h.path]-1, 0)
		if f.writers[h.path] == 0 && h.whole && h.isAtPath() {
			return unlink(f.aside.of(h.path), 0)
		}
		return nil
	})
	if flushed != 0 {
		return flushed
	}
	return released
}
