package gitdir

import (
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
)

// RefsChanged reports whether a ref, a HEAD or the stash may have moved since a moment.
func (l Layout) RefsChanged(since time.Time) bool {
	places := []string{filepath.Join(l.Common, "packed-refs"), filepath.Join(l.Common, "logs/refs/stash")}
	for _, dir := range append(hostfs.Tree{}.Glob(l.Common, "worktrees/*"), l.Common) {
		places = append(places, filepath.Join(dir, "HEAD"), filepath.Join(dir, "refs"), filepath.Join(dir, "reftable"))
	}
	return slices.ContainsFunc(places, func(place string) bool { return changedUnder(place, since) })
}

// changedUnder reports whether top, or anything under it, may have changed since a moment.
func changedUnder(top string, since time.Time) bool {
	changed := false
	// The walk ignores errors. Git finds no ref in a folder that is absent or unreadable, and making one readable
	// changes its stamp.
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
		if hostfs.StampOf(path).Before(since) {
			return nil
		}
		changed = true
		return fs.SkipAll
	})
	return changed
}

// IndexChanged reports whether the index may have been written since a moment.
func (l Layout) IndexChanged(since time.Time) bool {
	return !hostfs.StampOf(filepath.Join(l.Dir, "index")).Before(since)
}
