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
)

// Marks is the file that lists the links which the filter has marked in a project's indexes. A box can write the .git
// of a repository that it has added, so the host's git must stay out of that until the guard has checked it.
type Marks string

const marksVersion = 1

// marked is one index's part.
type marked struct {
	Format gitindex.IndexFormat
	Links  []string
}

// unmark makes index what the box wrote.
func (m marked) unmark(index []byte) error {
	return gitindex.MarkLinks(index, m.Format, func(link string, was bool) bool { return was && !slices.Contains(m.Links, link) })
}

func (m Marks) load() (map[string]marked, error) {
	all, err := store.LoadExisting[map[string]marked](string(m), marksVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]marked{}, nil
	} else if errors.Is(err, store.ErrDamaged) {
		err = fmt.Errorf("%w; delete it, and run `git update-index --no-assume-unchanged PATH` for each submodule that a box has added", err)
	}
	return all, err
}

func (m Marks) add(index string, format gitindex.IndexFormat, links []string) error {
	if len(links) == 0 {
		return nil
	}
	return store.Locked(string(m)+".lock", func() error {
		all, err := m.load()
		merged := slices.Compact(slices.Sorted(slices.Values(append(links, all[index].Links...))))
		if err != nil || len(merged) == len(all[index].Links) {
			return err
		}
		all[index] = marked{format, merged}
		return store.Save(string(m), marksVersion, all)
	})
}

// Clear takes the marks off again. No box of the project may be running.
func (m Marks) Clear(program git.Program) error {
	all, err := m.load()
	if err != nil || len(all) == 0 {
		return err
	}
	var errs []error
	for path, marks := range all {
		errs = append(errs, marks.clear(program, path, filepath.Dir(string(m))))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return os.Remove(string(m))
}

func (m marked) clear(program git.Program, path, scratch string) error {
	held, err := takeLock(path, 0o666)
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "create", Path: path + ".lock", Err: err}
	}
	content, stat, err := read(path, index)
	if err == nil {
		if err = m.unmark(content); errors.Is(err, gitindex.ErrNotPlain) {
			if content, err = makePlain(program, gitdir.Layout{Root: "/", Dir: filepath.Dir(path)}, path, scratch); err == nil {
				err = m.unmark(content)
			}
		}
	}
	if err != nil { // It is gone, or git cannot read it either.
		return held.drop()
	}
	return held.commit(content, stat)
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
