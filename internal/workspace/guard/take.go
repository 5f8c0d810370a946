package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// This file moves files between a project and its quarantine. A box may be changing the project meanwhile, so no link
// is allowed to lead out of it.

// take moves the file or folder at item.Path out of the tree top. If the quarantine cannot have it, as on a full disk,
// it stays in its folder under a name that nothing runs.
func (q Quarantine) take(top string, item Item) error {
	root, err := hostfs.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()

	folder := filepath.Dir(strings.TrimPrefix(item.Path, top+"/"))
	dir, err := openAsOwner(root, folder)
	if err != nil {
		return err
	}
	defer dir.Close()

	item, err = q.record(top, item)
	if err != nil {
		return q.takeByCopy(root, folder, dir, item)
	}
	err = unix.Renameat(int(dir.Fd()), filepath.Base(item.Path), unix.AT_FDCWD, q.Content(item))
	if errors.Is(err, unix.ENOENT) {
		// The file is gone already.
		return nil
	}
	if err != nil {
		return q.takeByCopy(root, folder, dir, item)
	}
	return q.detach(item)
}

// openAsOwner opens a folder under root, and gives its owner back the permissions that a box may have taken away.
func openAsOwner(root *os.Root, folder string) (*os.File, error) {
	const ownerAll = 0o700
	info, err := root.Stat(folder)
	if err == nil && info.Mode()&ownerAll != ownerAll {
		_ = root.Chmod(folder, info.Mode()|ownerAll) // If this fails, so does the move, and says why.
	}
	return root.Open(folder)
}

// takeByCopy is for an item that cannot be renamed into the quarantine, which may lie on another file system. The item
// first gets a name that nothing runs, and is removed only once its copy is whole. dir is the item's folder, opened.
func (q Quarantine) takeByCopy(root *os.Root, folder string, dir *os.File, item Item) error {
	name := filepath.Base(item.Path)
	harmlessName := fmt.Sprintf("%s.held-%d", name, time.Now().UnixNano())
	if err := unix.Renameat(int(dir.Fd()), name, int(dir.Fd()), harmlessName); err != nil {
		return fmt.Errorf("cannot move %s to quarantine: %w", item.Path, err)
	}

	renamed := filepath.Join(folder, harmlessName)
	if err := copyTree(root, renamed, disk.Canonical(q.Dir), item.ID+contentSuffix); err != nil {
		return fmt.Errorf("cannot move %s to quarantine, so it is now called %s: %w", item.Path, harmlessName, err)
	}
	return root.RemoveAll(renamed)
}

// detach replaces a held file with a copy of it. A box that still has the file open, or has it under a second name,
// could otherwise change it after the user has read it.
func (q Quarantine) detach(item Item) error {
	content := read(q.Content(item))
	if !content.isText() {
		return nil
	}
	return content.write(q.Dir, q.Content(item))
}

// copyTree copies a file, a link or a folder from path under the root from, to the path to under the folder top. It
// leaves out pipes, sockets and devices.
func copyTree(from *os.Root, path, top, to string) error {
	info, err := from.Lstat(path)
	if err != nil {
		return err
	}

	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := from.Readlink(path)
		if err != nil {
			return err
		}
		return store.Put(top, to, info.Mode(), strings.NewReader(target))
	case info.Mode().IsRegular():
		file, err := hostfs.OpenIn(from, path)
		if err != nil {
			return err
		}
		defer file.Close()
		return store.Put(top, to, info.Mode(), file)
	case info.IsDir():
		return copyFolder(from, path, top, to, info.Mode().Perm())
	}
	return nil
}

// copyFolder is copyTree for a folder. It goes on after an entry that it cannot copy.
func copyFolder(from *os.Root, path, top, to string, mode fs.FileMode) error {
	dir, err := hostfs.OpenIn(from, path)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}

	if err := store.MakeDirs(top, to, mode); err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, copyTree(from, filepath.Join(path, name), top, filepath.Join(to, name)))
	}
	return errors.Join(errs...)
}
