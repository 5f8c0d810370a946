package gitfs

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"boxenv/internal/base/hostfs"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// node is one name. It is replaced when the file behind that name is.
type node struct {
	fs.Inode

	filter *Filter
	top    string
	told   atomic.Pointer[contents] // what the kernel was last told of it
	cached atomic.Pointer[contents] // and what it has read
}

// with calls do for the node's path, or for that of its child name.
func (n *node) with(name string, do func(path string, kind class) error) syscall.Errno {
	path := filepath.Join(n.top, n.Path(n.Root()), name)
	kind := n.filter.Classify(path)
	if kind.IsDirect() {
		return errno(do(path, kind))
	}
	return n.filter.alone(func() error { return do(path, kind) })
}

func (f *Filter) alone(do func() error) syscall.Errno {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return unix.ENOTCONN
	}
	return errno(do())
}

func errno(err error) (number syscall.Errno) {
	if err != nil && !errors.As(err, &number) {
		return unix.EIO
	}
	return number
}

// describe leaves the owner at 0, which is the user in the namespace that has the mount.
func describe(stat unix.Stat_t, out *fuse.Attr) {
	*out = fuse.Attr{Ino: stat.Ino, Size: uint64(stat.Size), Blocks: uint64(stat.Blocks), Mode: stat.Mode, Nlink: uint32(stat.Nlink)}
	accessed, modified, changed := time.Unix(stat.Atim.Unix()), time.Unix(stat.Mtim.Unix()), time.Unix(stat.Ctim.Unix())
	out.SetTimes(&accessed, &modified, &changed)
}

var generation atomic.Uint64

func (n *node) child(ctx context.Context, path string, stat unix.Stat_t, out *fuse.EntryOut) *fs.Inode {
	describe(stat, &out.Attr)
	out.SetEntryTimeout(0)
	if out.SetAttrTimeout(remembered); isDir(stat) || isRegular(stat) && n.filter.onlyOpened(path) {
		out.SetEntryTimeout(remembered)
	}
	id := fs.StableAttr{Mode: stat.Mode & unix.S_IFMT, Ino: stat.Ino}
	found := n.GetChild(filepath.Base(path))
	if found == nil || found.Mode() != id.Mode || nodeOf(found).told.Load().stamp.Inode.Number != id.Ino {
		id.Gen = generation.Add(1)
		found = n.NewInode(ctx, &node{filter: n.filter, top: n.top}, id)
	}
	nodeOf(found).told.Store(&contents{hostfs.Stamp{Inode: hostfs.Inode{Number: stat.Ino}, Size: uint64(stat.Size)}, time.Now()})
	return found
}

func nodeOf(inode *fs.Inode) (n *node) {
	if inode != nil {
		n, _ = inode.Operations().(*node)
	}
	return n
}

// entry has do make the child name, and returns what is there then.
func (n *node) entry(ctx context.Context, name string, out *fuse.EntryOut, do func(string, class) error) (made *fs.Inode, _ syscall.Errno) {
	number := n.with(name, func(path string, kind class) error {
		again := takeRetry(ctx)
		if again.drop(); again != nil && hostfs.Within(again.path, path) {
			again = newRetry(ctx, again.path)
			defer again.keep() // Even after a failure, the kernel may ask once more.
		}
		if err := do(path, kind); err != nil {
			return err
		}
		place, stat, err := n.filter.locate(path, kind)
		pinning := err == nil && again != nil && again.path == path && isRegular(stat)
		if pinning {
			again.file, stat, err = openRegular(place)
		}
		if err != nil {
			return err
		}
		if made = n.child(ctx, path, stat, out); pinning {
			again.node = nodeOf(made)
			out.SetEntryTimeout(0) // So no later open gets this version.
		}
		return nil
	})
	return made, number
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.entry(ctx, name, out, func(path string, _ class) error {
		if !n.filter.mayComeLate(path) {
			out.SetEntryTimeout(1) // With any time set, go-fuse lets no absence be remembered.
		}
		return nil
	})
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.entry(ctx, name, out, func(path string, kind class) error { return forget(n.filter.makeFolder(path, kind, mode)) })
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.entry(ctx, name, out, func(path string, kind class) error { return n.filter.symlink(target, path, kind) })
}

// Link fails unless both names are direct. Git then renames.
func (n *node) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	from := filepath.Join(n.top, target.EmbeddedInode().Path(n.Root()))
	return n.entry(ctx, name, out, func(path string, kind class) error {
		if !kind.IsDirect() || n.filter.Classify(from) != kind || kind == inert && target.EmbeddedInode().Mode() != unix.S_IFREG {
			return unix.EPERM
		}
		return between(from, path, func(fromDir int, from string, toDir int, to string) error {
			return unix.Linkat(fromDir, from, toDir, to, 0)
		})
	})
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return n.with(name, n.filter.remove)
}

func (n *node) Rmdir(_ context.Context, name string) syscall.Errno {
	return n.with(name, n.filter.removeFolder)
}

func (n *node) Rename(_ context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	from, to := filepath.Join(n.top, n.Path(n.Root()), name), filepath.Join(n.top, parent.EmbeddedInode().Path(n.Root()), newName)
	return n.filter.alone(func() error {
		was := n.filter.plain[to]
		err := n.filter.rename(from, to, uint(flags))
		// The kernel still has the index that the box has just written, so it need not read the host's copy.
		if now, moved := n.filter.plain[to], nodeOf(n.GetChild(name)); now != was && moved != nil {
			moved.told.Store(&contents{now, time.Now()})
			moved.cached.Store(moved.told.Load())
		}
		return err
	})
}

func (n *node) Readlink(context.Context) (target []byte, _ syscall.Errno) {
	number := n.with("", func(path string, kind class) error {
		place, _, err := n.filter.locate(path, kind)
		if err != nil {
			return err
		}
		return using(place, func(fd int) error {
			buffer := make([]byte, unix.PathMax)
			size, err := unix.Readlinkat(fd, "", buffer)
			target = buffer[:max(size, 0)]
			return err
		})
	})
	return target, number
}

func (n *node) Readdir(context.Context) (stream fs.DirStream, _ syscall.Errno) {
	number := n.with("", func(path string, _ class) error {
		types, err := n.filter.list(path)
		entries := []fuse.DirEntry{{Name: ".", Mode: unix.S_IFDIR}, {Name: "..", Mode: unix.S_IFDIR}}
		modes := map[os.FileMode]uint32{0: unix.S_IFREG, os.ModeDir: unix.S_IFDIR, os.ModeSymlink: unix.S_IFLNK}
		for _, name := range slices.Sorted(maps.Keys(types)) {
			entries = append(entries, fuse.DirEntry{Name: name, Mode: modes[types[name]]})
		}
		stream = fs.NewListDirStream(entries)
		return err
	})
	return stream, number
}

func (n *node) Getattr(ctx context.Context, file fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	var stat unix.Stat_t
	defer func() { describe(stat, &out.Attr) }()
	out.SetTimeout(remembered)
	if h, ok := file.(*handle); ok {
		return errno(unix.Fstat(h.fd, &stat))
	}
	if again := takeRetry(ctx); again != nil {
		defer again.keep()
		if again.node == n {
			return errno(unix.Fstat(int(again.file.Fd()), &stat))
		}
	}
	return n.with("", func(path string, kind class) (err error) {
		_, stat, err = n.filter.locate(path, kind)
		return err
	})
}

func (n *node) Setattr(ctx context.Context, file fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	size, resize := in.GetSize()
	if h, ok := file.(*handle); ok && resize {
		h.written.Store(true)
		if err := unix.Ftruncate(h.fd, int64(size)); err != nil {
			return errno(err)
		}
		return n.Getattr(ctx, file, out)
	}
	number := n.with("", func(path string, kind class) error {
		return n.filter.change(path, kind, func(name string, stat unix.Stat_t) error {
			return setAttributes(name, in, isDir(stat) && kind != free)
		})
	})
	if number != 0 {
		return number
	}
	return n.Getattr(ctx, file, out)
}

// setAttributes gives a file the mode, size and time that in asks for. A folder of git's stays open to its owner,
// since git passes over a .git that it cannot enter.
func setAttributes(name string, in *fuse.SetAttrIn, isGitFolder bool) error {
	if mode, ok := in.GetMode(); ok {
		if isGitFolder {
			mode = mode&0o2777 | 0o700
		} else {
			mode &= 0o777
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

func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	var stat syscall.Statfs_t
	defer out.FromStatfsT(&stat)
	return errno(syscall.Statfs(n.top, &stat))
}
