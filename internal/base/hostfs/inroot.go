package hostfs

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// An os.Root keeps a path inside its folder, but follows each link that stays there, even with O_NOFOLLOW. That is not
// enough in a project, which also holds files that are kept from its boxes.

// OpenIn opens a path under root for reading. It follows no link, and does not wait on a pipe.
func OpenIn(root *os.Root, path string) (*os.File, error) {
	return openBeneath(root, path, unix.O_RDONLY|unix.O_NONBLOCK)
}

// OpenRootIn is root.OpenRoot, but follows no link. seen describes the folder that the caller has found at path.
func OpenRootIn(root *os.Root, path string, seen fs.FileInfo) (*os.Root, error) {
	// This way is quicker, and is as good if it arrives at the same folder.
	inner, err := root.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	if now, err := inner.Stat("."); err == nil && os.SameFile(now, seen) {
		return inner, nil
	}
	inner.Close()
	dir, err := openBeneath(root, path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(dir.Fd())))
}

func openBeneath(root *os.Root, path string, flags uint64) (*os.File, error) {
	top, err := root.OpenFile(".", unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_BENEATH}
	fd, err := unix.Openat2(int(top.Fd()), path, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// GlobIn is fs.Glob under a root in which a box may have put a pipe in the place of a folder. root.FS would wait on it.
func GlobIn(root *os.Root, pattern string) []string {
	paths, _ := fs.Glob(unblocked{root}, pattern) // A pattern that is not valid matches nothing.
	return paths
}

type unblocked struct{ root *os.Root }

func (u unblocked) Open(name string) (fs.File, error) {
	return u.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (u unblocked) Stat(name string) (fs.FileInfo, error) { return u.root.Stat(name) }

// Diverted returns where a path leads that was canonical when it was recorded, if a link has since come into its way.
// A box that can write a folder above it could have made that link. Otherwise it returns "".
func (t Tree) Diverted(path string) string {
	found := t.ResolvePartly(path)
	if len(found.Links) == 0 {
		return ""
	}
	return found.Path
}
