package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// This file writes into trees that a box can write, where any part of a path may be a link.

// The permissions that a folder's owner needs to do anything in it, and just to list and enter it.
const (
	ownerAll  = 0o700
	ownerRead = 0o500
)

// Under opens the folder top as a root, and calls do with that and with path as seen from there. path is relative,
// or lies under top. top has to be canonical: a link on the way to it is not followed, since a box may be able to
// write a folder above it.
func Under(top, path string, do func(root *os.Root, path string) error) error {
	root, err := hostfs.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()

	relative := filepath.Clean(strings.TrimPrefix(path+"/", top+"/"))
	return do(root, relative)
}

// MakeDirs makes each folder from top down to dir a real folder that its owner can write.
// Whatever else has the name of one is taken away as by Clear.
func MakeDirs(top, dir string, mode fs.FileMode) error {
	return Under(top, dir, func(root *os.Root, dir string) error {
		return MakeDir(root, dir, mode)
	})
}

// MakeDir is like MakeDirs for a path under a root that is already open.
func MakeDir(root *os.Root, path string, mode fs.FileMode) error {
	if path == "." {
		return nil
	}
	if err := MakeDir(root, filepath.Dir(path), mode); err != nil {
		return err
	}

	info, err := root.Lstat(path)
	if err == nil && info.IsDir() {
		if info.Mode()&ownerAll == ownerAll {
			return nil
		}
		return root.Chmod(path, info.Mode()|ownerAll)
	}

	if err := Clear(root, path); err != nil {
		return err
	}
	return root.Mkdir(path, mode)
}

// RestoreAccess lets their owner list and enter the folders from top down to path.
// A box can take those permissions away, to hide what it has put there.
func RestoreAccess(top, path string) error {
	if strings.HasPrefix(path, top+"/") {
		if err := RestoreAccess(top, filepath.Dir(path)); err != nil {
			return err
		}
	}

	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode()&ownerRead == ownerRead {
		return nil
	}

	mode := info.Mode() | ownerAll
	if path == top {
		return chmodCanonical(top, mode)
	}
	return Under(top, path, func(root *os.Root, path string) error {
		return root.Chmod(path, mode)
	})
}

// chmodCanonical changes the mode of a folder without following a link. It needs no permission on the folder, unlike
// opening that as a root.
func chmodCanonical(path string, mode fs.FileMode) error {
	dir, err := hostfs.OpenCanonical(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	return os.Chmod(fmt.Sprint("/proc/self/fd/", dir.Fd()), mode)
}

// Clear frees the name path, and loses no data. It removes a link, an empty file or an empty folder.
// Anything else is kept under its AsideName.
func Clear(root *os.Root, path string) error {
	info, err := root.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	isFileWithData := info.Mode().IsRegular() && info.Size() > 0
	if !isFileWithData {
		// This fails for a folder that has entries.
		if err := root.Remove(path); err == nil {
			return nil
		}
	}
	return root.Rename(path, AsideName(path))
}

// AsideName returns an unused name beside path, for what has to make way there.
func AsideName(path string) string {
	return fmt.Sprintf("%s.aside-%d", path, time.Now().UnixNano())
}

// TempName is the name under which Put writes a file until it is whole. The name is fixed, so that finishing an
// interrupted job also takes its leftover away.
const TempName = ".boxenv-partial"

// Put replaces whatever is at a path under the folder top with a file of exactly the given mode, in one step.
// If the mode is a link's, content is its target. Put makes the folders on the way, as MakeDirs does.
func Put(top, path string, mode fs.FileMode, content io.Reader) error {
	return Under(top, path, func(root *os.Root, path string) error {
		return PutIn(root, path, mode, content)
	})
}

// PutIn is like Put for a path under a root that is already open.
func PutIn(root *os.Root, path string, mode fs.FileMode, content io.Reader) error {
	temporary := filepath.Join(filepath.Dir(path), TempName)
	return put(root, temporary, path, newFile{mode: mode, content: content})
}

// PutSynced is like PutIn for a file that has to be whole after a power cut. Its temporary file lies at the top of
// root, so that there is only one place where a kill can leave one.
func PutSynced(root *os.Root, path string, mode fs.FileMode, data []byte) error {
	return put(root, TempName, path, newFile{mode: mode, content: bytes.NewReader(data), sync: true})
}

func put(root *os.Root, temporary, path string, file newFile) error {
	if err := MakeDir(root, filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := root.RemoveAll(temporary); err != nil {
		return err
	}

	r := replacement{files: root, temporary: temporary}
	var err error
	if file.mode.Type() == fs.ModeSymlink {
		err = file.makeLink(root, temporary)
	} else {
		err = r.write(privateFile, file.fill)
	}
	if err != nil {
		return err
	}

	// A rename replaces anything but a folder.
	old, err := root.Lstat(path)
	if err == nil && old.IsDir() {
		if err := Clear(root, path); err != nil {
			return r.abandon(err)
		}
	}
	return r.commit(path)
}

// newFile is a file or link that is to be put into a tree.
type newFile struct {
	mode    fs.FileMode
	content io.Reader
	sync    bool
}

func (f newFile) makeLink(root *os.Root, path string) error {
	target, err := io.ReadAll(f.content)
	if err != nil {
		return err
	}
	return root.Symlink(string(target), path)
}

func (f newFile) fill(file *os.File) error {
	if _, err := io.Copy(file, f.content); err != nil {
		return err
	}
	if f.sync {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return file.Chmod(f.mode.Perm())
}
