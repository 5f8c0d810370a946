package gitfs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// This file carries out a box's changes. On a direct path they are made to the host's file. On any other they are made
// aside, and publish.go decides what the host gets.

// copyAside prepares path to be written aside. If the box sees a file there, a copy of it lies aside afterwards.
func (f *Filter) copyAside(path string, class gitrules.Class) error {
	if class.IsReadOnly() {
		return unix.EROFS
	}

	own := f.aside.of(path)
	place, _, err := f.locate(path, class)
	if errors.Is(err, unix.ENOENT) {
		return makeParents(own)
	}
	if err != nil {
		return err
	}
	if place == own {
		return nil
	}
	if class == gitrules.Lock {
		// The lock is another git's.
		return unix.EPERM
	}

	file, stat, err := openRegular(place)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.aside.put(own, file, stat)
}

// openToWrite returns a descriptor of the host's file if path is direct, and otherwise of a file that lies aside.
func (f *Filter) openToWrite(path string, class gitrules.Class, flags int, mode uint32) (int, error) {
	if class.IsDirect() {
		return openAsOwner(path, flags, mode)
	}

	if class == gitrules.Lock && f.locks[path] == nil {
		if err := f.lockForBox(path); err != nil {
			return -1, err
		}
		return open(f.aside.of(path), flags, mode)
	}

	_, _, err := f.locate(path, class)
	if err == nil && flags&unix.O_EXCL != 0 {
		return -1, unix.EEXIST
	}
	if err := f.copyAside(path, class); err != nil {
		return -1, err
	}
	return open(f.aside.of(path), flags, mode)
}

// lockForBox takes one of git's locks on the host, on behalf of the box's git. path is that of the lock file. What the
// box writes into the lock stays aside until it renames that.
func (f *Filter) lockForBox(path string) error {
	lock, err := tryLock(strings.TrimSuffix(path, lockSuffix), 0o600)
	if err != nil {
		return err
	}
	f.locks[path] = lock

	if err := makeParents(f.aside.of(path)); err != nil {
		unlockErr := f.remove(path, gitrules.Lock)
		return errors.Join(err, unlockErr)
	}
	return nil
}

// changeAttributes has apply change the mode, size or time of what the box sees at path. apply gets a name for that
// file which cannot be made to lead anywhere else.
func (f *Filter) changeAttributes(
	path string, class gitrules.Class, apply func(name string, isFolder bool) error,
) error {
	place, stat, err := f.locate(path, class)
	if err != nil {
		return err
	}
	if class.IsReadOnly() {
		return unix.EROFS
	}
	if !class.IsDirect() && !isDir(stat) {
		if err := f.copyAside(path, class); err != nil {
			return err
		}
		place = f.aside.of(path)
	}

	fd, err := open(place, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	opened, err := fstat(fd)
	if err != nil || fileType(opened) != fileType(stat) {
		// Something of another type has just taken its place.
		return unix.ESTALE
	}
	if err := apply(nameOf(fd), isDir(stat)); err != nil {
		return err
	}

	if isDir(stat) {
		return nil
	}
	return f.publishAndTidy(path, class)
}

// checkRemoval returns an error if the box may not remove what the host has at path.
func (f *Filter) checkRemoval(path string, class gitrules.Class) error {
	if class.IsReadOnly() {
		return unix.EROFS
	}
	if class == gitrules.Free {
		return nil
	}
	if class == gitrules.Program {
		if content, _, err := read(path, class); err == nil {
			f.rememberProgram(path, content)
		}
	}

	if f.MustStay(path) {
		return unix.EPERM
	}
	// A box could remove another git's lock and take it anew. That git would then rename the box's empty lock to HEAD
	// or to the config. Agents often remove a stale index.lock, though, and an index can be made again.
	isOthersLock := class == gitrules.Lock && f.locks[path] == nil
	if isOthersLock && filepath.Base(path) != "index.lock" {
		return unix.EPERM
	}
	if class == gitrules.Config && !f.mayRemoveConfig(path) {
		return unix.EPERM
	}
	return nil
}

// remove deletes a file, both aside and on the host.
func (f *Filter) remove(path string, class gitrules.Class) error {
	isOnHost := exists(path)
	if isOnHost {
		if err := f.checkRemoval(path, class); err != nil {
			return err
		}
	}
	if class.IsDirect() {
		return unlink(path)
	}

	delete(f.waiting, path)
	// The box may have no version of its own, so this error counts only if the host has no file either.
	asideErr := unlink(f.aside.of(path))
	if lock := f.locks[path]; lock != nil {
		delete(f.locks, path)
		return lock.drop()
	}
	if isOnHost {
		return unlink(path)
	}
	return asideErr
}

const (
	// folderModes is what a box can set of a folder's mode: the permissions, and the setgid bit of a shared repository.
	folderModes = 0o2777
	// ownerAll stays set on every folder of git's, because git passes over a .git that it cannot enter.
	ownerAll = 0o700
)

func (f *Filter) makeFolder(path string, class gitrules.Class, mode uint32) error {
	mode &= folderModes
	if class != gitrules.Free {
		mode |= ownerAll
	}
	if class.TakesFolders() {
		return mkdir(path, mode)
	}

	if err := f.copyAside(path, class); err != nil {
		return err
	}
	return mkdir(f.aside.of(path), mode)
}

func (f *Filter) removeFolder(path string, class gitrules.Class) error {
	entries, err := f.list(path)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return unix.ENOTEMPTY
	}

	if exists(path) {
		if err := f.checkRemoval(path, class); err != nil {
			return err
		}
		if err := rmdir(path); err != nil {
			return err
		}
	}
	if class.IsDirect() {
		return nil
	}

	// What lies aside may still contain empty folders, which the box does not see.
	aside := Aside(hostfs.Tree{}.Canonical(string(f.aside)))
	return ignoreAbsent(store.Under(string(aside), aside.of(path), (*os.Root).RemoveAll))
}

// makeSymlink never makes a link in a git folder on the host, because the host's git would write through it.
func (f *Filter) makeSymlink(target, path string, class gitrules.Class) error {
	if class == gitrules.Free {
		return symlink(target, path)
	}
	if class == gitrules.Inert || class == gitrules.Lock {
		return unix.EPERM
	}

	if err := f.copyAside(path, class); err != nil {
		return err
	}
	return symlink(target, f.aside.of(path))
}

// makeHardLink works only between two paths of the same direct class. Otherwise a box could write a checked file under
// its second name. When a link fails, git renames instead.
func (f *Filter) makeHardLink(from string, fromIsRegular bool, to string, class gitrules.Class) error {
	if !class.IsDirect() || f.Classify(from) != class {
		return unix.EPERM
	}
	if class == gitrules.Inert && !fromIsRegular {
		return unix.EPERM
	}
	return hardLink(from, to)
}
