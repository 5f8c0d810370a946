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

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// node is one name in a served folder. Its exported methods are the requests that go-fuse passes on from the kernel.
// When another file takes the name, a new node takes the place of this one.
type node struct {
	fs.Inode

	filter *Filter
	// top is the host's path of the served folder.
	top string
	// reported is the file that the kernel was last told is behind the name.
	reported atomic.Pointer[reportedFile]
	// cached is the version of which the kernel may have content in its page cache, or nil.
	cached atomic.Pointer[cachedVersion]
}

type reportedFile struct{ inode, size uint64 }

type cachedVersion struct {
	stamp hostfs.Stamp
	// since is when the stamp was taken.
	since time.Time
}

// nodeOf returns the node of one of go-fuse's inodes, or nil for nil.
func nodeOf(inode *fs.Inode) *node {
	if inode == nil {
		return nil
	}
	n, _ := inode.Operations().(*node) // The filter makes no other type of node.
	return n
}

// hostPath returns the host's path for one of the inodes in this node's mount.
func (n *node) hostPath(inode *fs.Inode) string { return filepath.Join(n.top, inode.Path(n.Root())) }

func (n *node) path() string { return n.hostPath(&n.Inode) }

func (n *node) childPath(name string) string { return filepath.Join(n.path(), name) }

// operation is a step on a path of a known class.
type operation func(path string, class gitrules.Class) error

// at classifies a path and calls do for it, with the filter's lock unless the path is direct.
func (f *Filter) at(path string, do operation) error {
	class := f.Classify(path)
	if class.IsDirect() {
		return do(path, class)
	}
	return f.exclusively(func() error { return do(path, class) })
}

// errno returns the error number that the box gets for err.
func errno(err error) syscall.Errno {
	if err == nil {
		return 0
	}
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return number
	}
	return unix.EIO
}

// generation tells a node from an earlier one with the same inode number, which go-fuse would otherwise reuse.
var generation atomic.Uint64

// child returns the node for the entry of this folder that has the host's path and the given stat, and describes it in
// out.
func (n *node) child(ctx context.Context, path string, stat unix.Stat_t, out *fuse.EntryOut) *fs.Inode {
	out.Attr = attributesOf(stat)
	out.SetAttrTimeout(cacheTime)
	if isDir(stat) || isRegular(stat) && n.filter.isOnlyOpened(path) {
		out.SetEntryTimeout(cacheTime)
	} else {
		out.SetEntryTimeout(0)
	}

	inode := n.GetChild(filepath.Base(path))
	if !standsFor(inode, stat) {
		id := fs.StableAttr{Mode: fileType(stat), Ino: stat.Ino, Gen: generation.Add(1)}
		inode = n.NewInode(ctx, &node{filter: n.filter, top: n.top}, id)
	}
	nodeOf(inode).reported.Store(&reportedFile{inode: stat.Ino, size: uint64(stat.Size)})
	return inode
}

// standsFor reports whether an inode, which may be nil, is the one that the kernel has for the file with this stat.
func standsFor(inode *fs.Inode, stat unix.Stat_t) bool {
	if inode == nil || inode.Mode() != fileType(stat) {
		return false
	}
	return nodeOf(inode).reported.Load().inode == stat.Ino
}

// entry is for the requests that answer with an entry of this folder. It calls first for the entry's path, and then
// returns the node for what is there.
func (n *node) entry(ctx context.Context, name string, out *fuse.EntryOut, first operation) (*fs.Inode, syscall.Errno) {
	var inode *fs.Inode
	err := n.filter.at(n.childPath(name), func(path string, class gitrules.Class) error {
		again := continueRetry(ctx, path)
		if again != nil {
			// Even after a failure, the kernel may ask once more.
			defer again.keep()
		}
		if err := first(path, class); err != nil {
			return err
		}

		place, stat, err := n.filter.locate(path, class)
		if err != nil {
			return err
		}
		if again == nil || again.path != path || !isRegular(stat) {
			inode = n.child(ctx, path, stat, out)
			return nil
		}

		again.file, stat, err = openRegular(place)
		if err != nil {
			return err
		}
		inode = n.child(ctx, path, stat, out)
		again.node = nodeOf(inode)
		// This answer is only for the retry. No later open may get this version of the file.
		out.SetEntryTimeout(0)
		return nil
	})
	return inode, errno(err)
}

func (n *node) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.entry(ctx, name, out, func(path string, _ gitrules.Class) error {
		if !n.filter.mayCacheAbsence(path) {
			// The kernel gets to cache an absence only if go-fuse finds no timeout set here.
			out.SetEntryTimeout(time.Nanosecond)
		}
		return nil
	})
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.entry(ctx, name, out, func(path string, class gitrules.Class) error {
		return staleIfAbsent(n.filter.makeFolder(path, class, mode))
	})
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.entry(ctx, name, out, func(path string, class gitrules.Class) error {
		return n.filter.makeSymlink(target, path, class)
	})
}

func (n *node) Link(
	ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut,
) (*fs.Inode, syscall.Errno) {
	existing := target.EmbeddedInode()
	from := n.hostPath(existing)
	return n.entry(ctx, name, out, func(path string, class gitrules.Class) error {
		return n.filter.makeHardLink(from, existing.Mode() == unix.S_IFREG, path, class)
	})
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return errno(n.filter.at(n.childPath(name), n.filter.remove))
}

func (n *node) Rmdir(_ context.Context, name string) syscall.Errno {
	return errno(n.filter.at(n.childPath(name), n.filter.removeFolder))
}

func (n *node) Rename(
	_ context.Context, name string, dir fs.InodeEmbedder, newName string, flags uint32,
) syscall.Errno {
	from := n.childPath(name)
	to := filepath.Join(n.hostPath(dir.EmbeddedInode()), newName)
	return errno(n.filter.exclusively(func() error {
		before := n.filter.verbatim[to]
		err := n.filter.rename(from, to, uint(flags))

		// If the host has just got an index as the box wrote it, the kernel's cache of the box's file is valid for the
		// host's too.
		published := n.filter.verbatim[to]
		moved := nodeOf(n.GetChild(name))
		if published != before && moved != nil {
			moved.reported.Store(&reportedFile{inode: published.Inode.Number, size: published.Size})
			moved.cached.Store(&cachedVersion{stamp: published, since: time.Now()})
		}
		return err
	}))
}

func (n *node) Readlink(context.Context) ([]byte, syscall.Errno) {
	var target []byte
	err := n.filter.at(n.path(), func(path string, class gitrules.Class) (err error) {
		target, err = n.filter.readLink(path, class)
		return err
	})
	return target, errno(err)
}

func (n *node) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	var types map[string]os.FileMode
	err := n.filter.at(n.path(), func(path string, _ gitrules.Class) (err error) {
		types, err = n.filter.list(path)
		return err
	})
	if err != nil {
		return nil, errno(err)
	}

	entries := []fuse.DirEntry{{Name: ".", Mode: unix.S_IFDIR}, {Name: "..", Mode: unix.S_IFDIR}}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		entries = append(entries, fuse.DirEntry{Name: name, Mode: kernelTypes[types[name]]})
	}
	return fs.NewListDirStream(entries), 0
}

// kernelTypes gives the kernel's number for each type of file that git uses. Any other type is reported as unknown.
var kernelTypes = map[os.FileMode]uint32{0: unix.S_IFREG, os.ModeDir: unix.S_IFDIR, os.ModeSymlink: unix.S_IFLNK}

func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(n.top, &stat); err != nil {
		return errno(err)
	}
	out.FromStatfsT(&stat)
	return 0
}
