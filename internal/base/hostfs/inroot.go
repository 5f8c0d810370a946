package hostfs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// An os.Root keeps a path inside its folder, but it follows each link that stays there, even with O_NOFOLLOW.
// That is not enough in a project, which also contains files that its boxes may not see.

// OpenIn opens a path under root for reading. It follows no link, and does not wait on a pipe.
func OpenIn(root *os.Root, path string) (*os.File, error) {
	return openBeneath(root, path, unix.O_RDONLY|unix.O_NONBLOCK)
}

// OpenRootIn is like root.OpenRoot, but follows no link. seen describes the folder that the caller has found at path.
func OpenRootIn(root *os.Root, path string, seen fs.FileInfo) (*os.Root, error) {
	// The usual way takes fewer system calls, and is as safe if it arrives at the folder that the caller saw.
	inner, err := root.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	opened, err := inner.Stat(".")
	if err == nil && os.SameFile(opened, seen) {
		return inner, nil
	}
	inner.Close()

	dir, err := openBeneath(root, path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return reopenAsRoot(dir)
}

func openBeneath(root *os.Root, path string, flags uint64) (*os.File, error) {
	top, err := root.OpenFile(".", unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer top.Close()

	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_BENEATH}
	return openat2(int(top.Fd()), path, &how)
}

// GlobIn is like fs.Glob under a root in which a box may have put a pipe in the place of a folder.
func GlobIn(root *os.Root, pattern string) []string {
	paths, _ := fs.Glob(nonblockingFS{root}, pattern) // A pattern that is not valid matches nothing.
	return paths
}

// nonblockingFS is like root.FS, except that opening a pipe does not wait for a writer.
type nonblockingFS struct{ root *os.Root }

func (n nonblockingFS) Open(name string) (fs.File, error) {
	return n.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (n nonblockingFS) Stat(name string) (fs.FileInfo, error) { return n.root.Stat(name) }
