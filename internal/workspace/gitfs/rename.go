package gitfs

import (
	"io"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// rename carries out a box's rename. flags are those of renameat2.
//
// A file of the host's is really renamed only between two paths of the same direct class. In all other cases its
// content is copied, so that no descriptor which a box has open ever comes to lead to one of git's controls.
func (f *Filter) rename(from, to string, flags uint) error {
	source := f.Classify(from)
	target := f.Classify(to)
	_, stat, err := f.locate(from, source)
	if err != nil {
		return err
	}

	hasPlainFlags := flags&^unix.RENAME_NOREPLACE == 0
	bothFree := source == gitrules.Free && target == gitrules.Free
	bothInert := source == gitrules.Inert && target == gitrules.Inert
	switch {
	case bothFree, bothInert && isRegular(stat) && hasPlainFlags:
		return rename(from, to, flags)
	case !isRegular(stat):
		// The files in a folder would change their class unchecked. On this error, mv copies them one by one.
		return unix.EXDEV
	case !hasPlainFlags:
		return unix.EINVAL
	case target == gitrules.Lock:
		return unix.EPERM
	case target.IsReadOnly():
		return unix.EROFS
	}
	return f.renameByCopy(from, source, to, target)
}

// renameByCopy gives the content of the regular file from to the path to, and then removes from.
func (f *Filter) renameByCopy(from string, source gitrules.Class, to string, target gitrules.Class) error {
	if exists(from) {
		if err := f.checkRemoval(from, source); err != nil {
			return err
		}
	}
	if err := f.copyAside(from, source); err != nil {
		return err
	}
	if err := makeParents(f.aside.of(to)); err != nil {
		return err
	}

	err := f.deliver(f.aside.of(from), to, target)
	if source.IsDirect() {
		// The copy has served its purpose, even after a failure. If deliver has moved it, it is gone already.
		_ = unlink(f.aside.of(from))
	}
	if err != nil {
		return err
	}

	if source == gitrules.Lock && f.locks[from] == nil {
		// Publishing the file has ended the box's lock. A lock that is there now is another git's.
		return nil
	}
	return ignoreAbsent(f.remove(from, source))
}

// deliver makes the file that lies aside at place the box's version of path, and gives the host what it may have.
func (f *Filter) deliver(place, path string, class gitrules.Class) error {
	if class.IsDirect() {
		return copyToHost(place, path)
	}
	if err := rename(place, f.aside.of(path), 0); err != nil {
		return err
	}
	// Whoever still has the old file open is no longer writing this path.
	delete(f.writers, path)
	return f.publishAndTidy(path, class)
}

// copyToHost replaces the host's file at path with a copy of the one at place.
func copyToHost(place, path string) error {
	file, stat, err := openRegular(place)
	if err != nil {
		return err
	}
	defer file.Close()

	// The limit keeps a box that goes on writing the file from making this last for ever.
	content := io.LimitReader(file, stat.Size)
	return put(path, filepath.Join(filepath.Dir(path), store.TempName), content, stat)
}
