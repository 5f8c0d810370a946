package gitfs

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// retry is a thread's second try at opening a file that the host has replaced or removed.
//
// To open a file takes two requests: a lookup, which gives the file's size, and the open itself. If the host replaces
// the file between the two, the open answers ESTALE, and the kernel starts again. It does so only once, and a busy host
// can be quicker than the box a second time. So the second lookup already opens the file, and the second open hands
// that very file to the box.
//
// A retry belongs to one request at a time. That request gets it from takeRetry, and then calls either keep or drop.
type retry struct {
	thread uint32
	path   string
	// file is what the second lookup has opened, or nil before that.
	file *os.File
	// node is what that lookup has answered with.
	node *node
}

// retries has each waiting retry in a slot that is chosen by its thread. The slots are few, so that threads which die
// between two requests cannot use up boxenv's descriptors.
var retries [31]atomic.Pointer[retry]

func slotOf(thread uint32) *atomic.Pointer[retry] { return &retries[thread%uint32(len(retries))] }

// threadOf returns the box's thread that has made a request.
func threadOf(ctx context.Context) uint32 {
	caller, _ := fuse.FromContext(ctx) // Every request has a caller.
	return caller.Pid
}

func newRetry(ctx context.Context, path string) *retry {
	return &retry{thread: threadOf(ctx), path: path}
}

// takeRetry returns the calling thread's retry, or nil if it has none.
func takeRetry(ctx context.Context) *retry {
	thread := threadOf(ctx)
	slot := slotOf(thread)
	r := slot.Load()
	if r == nil || r.thread != thread {
		return nil
	}
	if !slot.CompareAndSwap(r, nil) {
		return nil
	}
	return r
}

// continueRetry is for a lookup of path. If that is on the way to the file that the calling thread is trying again, it
// returns a fresh retry for that file. Otherwise the thread has gone on to something else, and it returns nil.
func continueRetry(ctx context.Context, path string) *retry {
	earlier := takeRetry(ctx)
	if earlier == nil {
		return nil
	}
	earlier.drop()
	if !hostfs.Within(earlier.path, path) {
		return nil
	}
	return newRetry(ctx, earlier.path)
}

// keep leaves the retry for its thread's next request. It drops any other that is in the same slot.
func (r *retry) keep() {
	if displaced := slotOf(r.thread).Swap(r); displaced != nil {
		displaced.drop()
	}
}

// drop ends the retry.
func (r *retry) drop() {
	if r.file != nil {
		r.file.Close()
	}
}

// open returns a handle for the file that the second lookup has opened.
func (r *retry) open() (*handle, error) {
	// The kernel will read this file afresh, and its stamp is not known.
	r.node.cached.Store(nil)
	fd, err := unix.FcntlInt(r.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &handle{fd: fd}, nil
}
