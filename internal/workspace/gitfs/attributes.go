package gitfs

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"boxenv/internal/workspace/gitfs/gitrules"
)

// attributesOf describes a file to the kernel. It leaves the owner at 0, which stands for the user in the namespace
// that has the mount.
func attributesOf(stat unix.Stat_t) fuse.Attr {
	attributes := fuse.Attr{
		Ino:    stat.Ino,
		Size:   uint64(stat.Size),
		Blocks: uint64(stat.Blocks),
		Mode:   stat.Mode,
		Nlink:  uint32(stat.Nlink),
	}
	accessed := time.Unix(stat.Atim.Unix())
	modified := time.Unix(stat.Mtim.Unix())
	changed := time.Unix(stat.Ctim.Unix())
	attributes.SetTimes(&accessed, &modified, &changed)
	return attributes
}

func (n *node) Getattr(ctx context.Context, file fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	stat, err := n.stat(ctx, file)
	if err != nil {
		return errno(err)
	}
	out.Attr = attributesOf(stat)
	out.SetTimeout(cacheTime)
	return 0
}

// stat describes the file that the caller has open or is about to open, or else whatever has the node's name now.
func (n *node) stat(ctx context.Context, file fs.FileHandle) (unix.Stat_t, error) {
	if h, isOpen := file.(*handle); isOpen {
		return fstat(h.fd)
	}
	if again := takeRetry(ctx); again != nil {
		defer again.keep()
		if again.node == n {
			return fstat(int(again.file.Fd()))
		}
	}

	var stat unix.Stat_t
	err := n.filter.at(n.path(), func(path string, class gitrules.Class) (err error) {
		_, stat, err = n.filter.locate(path, class)
		return err
	})
	return stat, err
}

func (n *node) Setattr(ctx context.Context, file fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	if err := n.change(file, in); err != nil {
		return errno(err)
	}
	return n.Getattr(ctx, file, out)
}

func (n *node) change(file fs.FileHandle, in *fuse.SetAttrIn) error {
	h, isOpen := file.(*handle)
	size, resizes := in.GetSize()
	if isOpen && resizes {
		// Like any other write to an open file, this is published when the file is closed.
		h.written.Store(true)
		return unix.Ftruncate(h.fd, int64(size))
	}

	return n.filter.at(n.path(), func(path string, class gitrules.Class) error {
		return n.filter.changeAttributes(path, class, func(name string, isFolder bool) error {
			return setAttributes(name, in, isFolder && class != gitrules.Free)
		})
	})
}

// setAttributes gives a file the mode, size and time of modification that in asks for.
func setAttributes(name string, in *fuse.SetAttrIn, isGitFolder bool) error {
	if mode, ok := in.GetMode(); ok {
		if isGitFolder {
			mode = mode&folderModes | ownerAll
		} else {
			mode &= permissions
		}
		if err := unix.Chmod(name, mode); err != nil {
			return err
		}
	}
	if size, ok := in.GetSize(); ok {
		if err := unix.Truncate(name, int64(size)); err != nil {
			return err
		}
	}
	if modified, ok := in.GetMTime(); ok {
		return os.Chtimes(name, time.Time{}, modified)
	}
	return nil
}
