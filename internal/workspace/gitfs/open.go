package gitfs

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"boxenv/internal/workspace/gitfs/gitrules"
)

// passedFlags are the flags of a box's open that the filter uses for its own.
const passedFlags = unix.O_ACCMODE | unix.O_TRUNC | unix.O_APPEND | unix.O_EXCL | unix.O_CREAT | unix.O_SYNC

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	again := takeRetry(ctx)
	if again != nil {
		defer again.drop()
	}

	var h *handle
	err := n.filter.at(n.path(), func(path string, class gitrules.Class) (err error) {
		h, err = withinLimit(func() (*handle, error) { return n.open(path, class, int(flags), again) })
		if n.filter.isOnlyOpened(path) {
			err = staleIfAbsent(err)
		}
		if errors.Is(err, unix.ESTALE) && onlyReads(int(flags)) {
			newRetry(ctx, path).keep()
		}
		return err
	})
	if err != nil {
		return nil, 0, errno(err)
	}
	return h, h.kernelFlags(), 0
}

func (n *node) Create(
	ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut,
) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	var inode *fs.Inode
	var h *handle
	err := n.filter.at(n.childPath(name), func(path string, class gitrules.Class) (err error) {
		h, err = withinLimit(func() (*handle, error) {
			return n.openToWrite(path, class, int(flags)|unix.O_CREAT, mode)
		})
		if err != nil {
			return staleIfAbsent(err)
		}
		stat, err := fstat(h.fd)
		if err != nil {
			return err
		}
		inode = n.child(ctx, path, stat, out)
		return nil
	})
	if err != nil {
		return nil, nil, 0, errno(err)
	}
	return inode, h, h.kernelFlags(), 0
}

func onlyReads(flags int) bool { return flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY }

// open opens a file that exists. again is the calling thread's retry, or nil.
func (n *node) open(path string, class gitrules.Class, flags int, again *retry) (*handle, error) {
	if !onlyReads(flags) {
		return n.openToWrite(path, class, flags&^unix.O_EXCL, 0)
	}
	if again != nil && again.node == n {
		return again.open()
	}
	return n.openToRead(path, class)
}

func (n *node) openToWrite(path string, class gitrules.Class, flags int, mode uint32) (*handle, error) {
	fd, err := n.filter.openToWrite(path, class, flags&passedFlags, mode)
	if err != nil {
		return nil, err
	}
	if !class.IsChecked() {
		return &handle{fd: fd}, nil
	}

	n.filter.writers[path]++
	h := &handle{fd: fd, filter: n.filter, path: path}
	// The open alone may have created or emptied the file.
	h.written.Store(true)
	return h, nil
}

func (n *node) openToRead(path string, class gitrules.Class) (*handle, error) {
	place := path
	if !class.IsDirect() {
		var err error
		place, _, err = n.filter.locate(path, class)
		if err != nil {
			return nil, err
		}
	}
	fd, err := open(place, unix.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	now := &cachedVersion{stamp: stampOf(fd), since: time.Now()}

	// The kernel reads a file by the size that it was last told. If that is another file's, it has to ask again.
	reported := n.reported.Load()
	isReplaced := now.stamp.Inode.Number != reported.inode
	isResized := now.stamp.Size != reported.size && n.filter.isOnlyOpened(path)
	if isReplaced || isResized {
		unix.Close(fd)
		return nil, unix.ESTALE
	}

	// A lock that lies aside has been written only through this node, so the kernel's cache of it is never stale.
	isOwnLock := class == gitrules.Lock && place != path
	was := n.cached.Swap(now)
	return &handle{fd: fd, keepsCache: isOwnLock || was.isValidFor(now, class)}, nil
}

// isValidFor reports whether what the kernel has cached of version v, which may be nil, is also the content of now.
//
// To keep that spares git from reading a large index through the filter again and again. It saves about 6% of a commit
// in 10,000 files. No verdict rests on it, since the filter judges the file that lies aside.
func (v *cachedVersion) isValidFor(now *cachedVersion, class gitrules.Class) bool {
	if v == nil || v.stamp != now.stamp {
		return false
	}
	// A file can change twice within one tick of the clock and so keep its stamp, but git never changes an index in
	// place.
	return class == gitrules.Index || v.stamp.Before(v.since)
}
