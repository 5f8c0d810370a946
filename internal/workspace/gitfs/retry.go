package gitfs

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// retry is a second try at opening a file that the host had replaced or removed. After ESTALE the kernel looks the
// path up again, but only once, and the host can be quicker again. So that lookup opens the file, and the open takes it.
type retry struct {
	thread uint32
	path   string
	node   *node
	file   *os.File
}

// retries are by thread. They are few, so that threads which die halfway cannot use up boxenv's descriptors.
var retries [31]atomic.Pointer[retry]

func newRetry(ctx context.Context, path string) *retry {
	caller, _ := fuse.FromContext(ctx)
	return &retry{thread: caller.Pid, path: path}
}

func (r *retry) slot() *atomic.Pointer[retry] { return &retries[r.thread%uint32(len(retries))] }

// takeRetry returns the caller's, or nil.
func takeRetry(ctx context.Context) *retry {
	own := newRetry(ctx, "")
	if r := own.slot().Load(); r != nil && r.thread == own.thread && own.slot().CompareAndSwap(r, nil) {
		return r
	}
	return nil
}

func (r *retry) keep() { r.slot().Swap(r).drop() }

func (r *retry) drop() {
	if r != nil {
		r.file.Close()
	}
}

// open gives the pinned file to the box.
func (r *retry) open() (*handle, uint32, error) {
	fd, err := unix.FcntlInt(r.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	r.node.cached.Store(nil)
	return &handle{fd: fd}, fuse.FOPEN_NOFLUSH, err
}
