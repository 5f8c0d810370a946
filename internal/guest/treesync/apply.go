package treesync

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
)

// apply makes the change of a record at a path beneath root. content is read if the record has any.
// It follows no link: where one is on the way to a new file, a folder takes its place.
func apply(root *os.Root, path string, r record, content io.Reader) error {
	switch {
	case r.Kind == kindRemoved:
		return remove(root, path)
	case r.Mode.IsDir():
		return store.MakeDir(root, path, 0o755)
	case r.Mode.Type() == fs.ModeSymlink:
		// A target is kept in memory, so its length is bounded.
		target, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
		if err != nil {
			return err
		}
		content = bytes.NewReader(target)
	}

	// The mask drops the setuid bit and its kin.
	return store.PutIn(root, path, r.Mode&(fs.ModeSymlink|fs.ModePerm), content)
}

// remove removes whatever is at a path, unless the way there is not made of real folders. Then nothing is there.
func remove(root *os.Root, path string) error {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if !isFolder(root, dir) {
			return nil
		}
	}
	return root.RemoveAll(path)
}

func isFolder(root *os.Root, path string) bool {
	info, err := root.Lstat(path)
	return err == nil && info.IsDir()
}

// isProtected reports whether apply has failed because the box has a mount over the path, to protect or to hide it.
func isProtected(err error) bool {
	return errors.Is(err, unix.EROFS) || errors.Is(err, unix.EBUSY)
}
