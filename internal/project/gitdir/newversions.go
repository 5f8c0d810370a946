package gitdir

import (
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
)

// RefsChanged reports, without running git, whether a ref or a HEAD may have moved since a moment.
func (l Layout) RefsChanged(since time.Time) bool {
	places := []string{filepath.Join(l.Common, "packed-refs"), filepath.Join(l.Common, "logs/refs/stash")}
	for _, dir := range append((hostfs.Tree{}).Glob(l.Common, "worktrees/*"), l.Common) {
		places = append(places, filepath.Join(dir, "HEAD"), filepath.Join(dir, "refs"), filepath.Join(dir, "reftable"))
	}
	changed := false
	for _, place := range places {
		// What is absent or unreadable has no new ref in it. Unlocking a folder changes its stamp.
		_ = filepath.WalkDir(place, func(path string, _ fs.DirEntry, _ error) error {
			changed = changed || !hostfs.StampOf(path).Before(since)
			if changed {
				return fs.SkipAll
			}
			return nil
		})
	}
	return changed
}

// IndexChanged is RefsChanged for the index.
func (l Layout) IndexChanged(since time.Time) bool {
	return !hostfs.StampOf(filepath.Join(l.Dir, "index")).Before(since)
}

// OtherRoots returns the repository's work trees that lie outside this one.
func (l Layout) OtherRoots() []string {
	if l.Common == "" {
		return nil
	}
	var roots []string
	if filepath.Base(l.Common) == ".git" {
		roots = append(roots, filepath.Dir(l.Common))
	}
	for _, tree := range l.Worktrees() {
		// A box can write a worktree's record, so the folder has to agree.
		if dir, err := DirOf(tree.Root); tree.Root != "" && err == nil && dir == tree.Dir {
			roots = append(roots, tree.Root)
		}
	}
	return slices.DeleteFunc(roots, func(root string) bool { return hostfs.Within(root, l.Root) })
}
