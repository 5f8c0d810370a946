package gitfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Marks is the path of the file that lists the links which the filter has marked in a project's indexes. The marks keep
// the host's git out of the repositories that a box has added, until the guard has checked those.
type Marks string

const marksVersion = 1

// marked is what the list has for one index. It is stored, so its fields keep their names.
type marked struct {
	Format gitindex.IndexFormat
	Links  []string
}

// unmark takes the filter's marks off in the content of an index, and leaves those that the user or the box has set.
func (m marked) unmark(index []byte) error {
	return gitindex.MarkLinks(index, m.Format, func(link string, isMarked bool) bool {
		return isMarked && !slices.Contains(m.Links, link)
	})
}

// load returns the list, by the path of each index.
func (m Marks) load() (map[string]marked, error) {
	all, err := store.LoadExisting[map[string]marked](string(m), marksVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]marked{}, nil
	}
	if errors.Is(err, store.ErrDamaged) {
		return nil, fmt.Errorf("%w; delete it, and run `git update-index --no-assume-unchanged PATH` "+
			"for each submodule that a box has added", err)
	}
	return all, err
}

// add records that some links are marked in the index at a path.
func (m Marks) add(index string, format gitindex.IndexFormat, links []string) error {
	if len(links) == 0 {
		return nil
	}
	return store.Locked(string(m)+".lock", func() error {
		all, err := m.load()
		if err != nil {
			return err
		}

		recorded := all[index].Links
		merged := slices.Concat(recorded, links)
		slices.Sort(merged)
		merged = slices.Compact(merged)
		if len(merged) == len(recorded) {
			return nil
		}
		all[index] = marked{Format: format, Links: merged}
		return store.Save(string(m), marksVersion, all)
	})
}

// Clear takes all the marks off again, and then deletes the list. No box of the project may be running.
func (m Marks) Clear(program git.Program) error {
	all, err := m.load()
	if err != nil {
		return err
	}
	if len(all) == 0 {
		return nil
	}

	scratch := filepath.Dir(string(m))
	var errs []error
	for path, marks := range all {
		errs = append(errs, marks.clear(program, path, scratch))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return os.Remove(string(m))
}

// clear takes the marks off in the host's index at path.
func (m marked) clear(program git.Program, path, scratch string) error {
	lock, err := waitForLock(path, 0o666)
	if errors.Is(err, unix.ENOENT) {
		// The repository is gone.
		return nil
	}
	if err != nil {
		return &fs.PathError{Op: "create", Path: path + lockSuffix, Err: err}
	}

	content, stat, err := m.readUnmarked(program, path, scratch)
	if err != nil {
		// The index is gone, or git cannot read it either. Neither has a mark that could matter.
		return lock.drop()
	}
	return lock.commit(content, stat)
}

func (m marked) readUnmarked(program git.Program, path, scratch string) ([]byte, unix.Stat_t, error) {
	content, stat, err := read(path, gitrules.Index)
	if err != nil {
		return nil, stat, err
	}
	err = m.unmark(content)
	if !errors.Is(err, gitindex.ErrNotPlain) {
		return content, stat, err
	}

	// The host's git has rewritten the index in another form since it was marked.
	layout := gitdir.Layout{Root: anyRoot, Dir: filepath.Dir(path)}
	content, err = plainIndex(program, layout, path, scratch)
	if err != nil {
		return nil, stat, err
	}
	return content, stat, m.unmark(content)
}

// MoveFrom adds the marks of another list, or of this one, under the new paths of their indexes.
// If it is cut short, it can be run again.
func (m Marks) MoveFrom(from Marks, renames hostfs.Renames) error {
	all, err := from.load()
	if err != nil {
		return err
	}
	for index, marks := range all {
		if err := m.add(renames.Apply(index), marks.Format, marks.Links); err != nil {
			return err
		}
	}
	return nil
}
