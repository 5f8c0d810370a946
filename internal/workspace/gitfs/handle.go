package gitfs

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// handle is a file that a box has open. Its exported methods are the requests that go-fuse passes on from the kernel.
type handle struct {
	fd int
	// keepsCache is set if what the kernel has cached of the file is still valid.
	keepsCache bool

	// filter is set only for a checked file that is open for writing. The remaining fields are for such a file.
	filter *Filter
	// path is the host's path of the file when it was opened.
	path string
	// written is set if the file may have changed since it was last published.
	written atomic.Bool
	// hostHasAll is set if the host has got the whole file when it was last published.
	hostHasAll bool
}

// openHandles counts the files that all boxes of this process have open through a filter.
var openHandles atomic.Int64

// maxHandles bounds openHandles. Each handle takes one of boxenv's descriptors, and a box must not be able to leave the
// guard without any.
var maxHandles = sync.OnceValue(func() int64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // With these arguments it cannot fail.
	return int64(min(limit.Cur/4, 16384))
})

// withinLimit calls open if there is room for another handle, and counts the handle until its Release.
func withinLimit(open func() (*handle, error)) (*handle, error) {
	if openHandles.Add(1) > maxHandles() {
		openHandles.Add(-1)
		return nil, unix.EMFILE
	}
	h, err := open()
	if err != nil {
		openHandles.Add(-1)
		return nil, err
	}
	return h, nil
}

// isPublishedOnClose reports whether h is of a checked file that is open for writing.
func (h *handle) isPublishedOnClose() bool { return h.filter != nil }

// kernelFlags tells the kernel how to treat the open file.
func (h *handle) kernelFlags() uint32 {
	var flags uint32
	if !h.isPublishedOnClose() {
		flags |= fuse.FOPEN_NOFLUSH
	}
	if h.keepsCache {
		flags |= fuse.FOPEN_KEEP_CACHE
	}
	return flags
}

func (h *handle) Read(_ context.Context, buffer []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	size, err := unix.Pread(h.fd, buffer, offset)
	if err != nil {
		return nil, errno(err)
	}
	return fuse.ReadResultData(buffer[:size]), 0
}

func (h *handle) Write(_ context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	size, err := unix.Pwrite(h.fd, data, offset)
	h.written.Store(true)
	if err != nil {
		return 0, errno(err)
	}
	return uint32(size), 0
}

func (h *handle) Fsync(context.Context, uint32) syscall.Errno { return errno(unix.Fsync(h.fd)) }

// Flush comes with each close in the box, and that close waits for it. So the host has the file by the time that the
// writer goes on.
func (h *handle) Flush(context.Context) syscall.Errno {
	if !h.isPublishedOnClose() {
		return 0
	}
	return errno(h.filter.exclusively(h.publish))
}

// Release comes some time after the last close.
func (h *handle) Release(context.Context) syscall.Errno {
	defer openHandles.Add(-1)
	defer unix.Close(h.fd)
	if !h.isPublishedOnClose() {
		return 0
	}

	// The file may have been written through a mapping since the last Flush. The writer is counted out even if that
	// cannot be published.
	publishErr := h.filter.exclusively(h.publish)
	stopErr := h.filter.exclusively(h.stopWriting)
	if publishErr != nil {
		return errno(publishErr)
	}
	return errno(stopErr)
}

// publish gives the host what it may have of the file, if that has changed.
func (h *handle) publish() error {
	hasChanged := h.written.Swap(false)
	if !hasChanged || !h.isAtPath() {
		return nil
	}
	whole, err := h.filter.publish(h.path, h.filter.Classify(h.path))
	h.hostHasAll = whole
	return err
}

// stopWriting counts this writer out. After the last one, the box's own version goes if the host has it all.
func (h *handle) stopWriting() error {
	f := h.filter
	// A rename over the path has reset the count, which must not fall below zero then.
	f.writers[h.path] = max(f.writers[h.path]-1, 0)
	if f.writers[h.path] > 0 || !h.hostHasAll || !h.isAtPath() {
		return nil
	}
	return unlink(f.aside.of(h.path))
}

// isAtPath reports whether the file is still the box's version of its path. It is not once it has been renamed, removed
// or replaced.
func (h *handle) isAtPath() bool {
	return stampOf(h.fd).Inode == hostfs.StampOf(h.filter.aside.of(h.path)).Inode
}
