package gitmerge

import (
	"context"
	"slices"

	"boxenv/internal/workspace/git/gitindex"
)

// indexes has the entries of three indexes, by path.
type indexes struct {
	base, ours, theirs map[string]gitindex.Index
}

// isMergeable is false for a path that is in conflict or only intended on some side, since no tree can say that.
func (x indexes) isMergeable(path string) bool {
	entries := slices.Concat(x.base[path], x.ours[path], x.theirs[path])
	return !slices.ContainsFunc(entries, func(e gitindex.Entry) bool { return e.Stage != gitindex.Merged || e.Intent })
}

// changedIn returns the entries of one side that git is to merge, which are those at paths where the three differ.
func (x indexes) changedIn(side map[string]gitindex.Index) gitindex.Index {
	var changed gitindex.Index
	for path, entries := range side {
		isSame := slices.Equal(x.base[path], x.ours[path]) && slices.Equal(x.base[path], x.theirs[path])
		if !isSame && x.isMergeable(path) {
			changed = append(changed, entries...)
		}
	}
	return changed
}

// mergeIndexes has git merge the entries in which three indexes differ, and takes the others from partlyMerged.
// Git is given all of those, and not only the ones at the paths contested, so that it can follow renames.
func (s Scratch) mergeIndexes(
	ctx context.Context, base, ours, theirs, partlyMerged gitindex.Index, contested []string,
) (gitindex.Index, []Overlap, error) {
	all := indexes{base: base.ByPath(), ours: ours.ByPath(), theirs: theirs.ByPath()}

	var overlaps []Overlap
	for _, path := range contested {
		if !all.isMergeable(path) {
			overlaps = append(overlaps, Overlap{Name: path})
		}
	}

	baseFiles := all.changedIn(all.base)
	ourFiles := all.changedIn(all.ours)
	theirFiles := all.changedIn(all.theirs)
	files, inFiles, err := s.MergeFiles(ctx, baseFiles, ourFiles, theirFiles)
	if err != nil {
		return nil, nil, err
	}

	merged := partlyMerged.ByPath()
	for _, entry := range slices.Concat(baseFiles, ourFiles, theirFiles) {
		delete(merged, entry.Path)
	}
	for _, entry := range files {
		// A tree has no marks such as assume-unchanged, so the entry gets those that it had.
		if had := slices.Concat(all.ours[entry.Path], all.theirs[entry.Path]); len(had) > 0 {
			entry.Tag = had[0].Tag
		}
		merged[entry.Path] = gitindex.Index{entry}
	}
	return gitindex.FromGroups(merged), append(overlaps, inFiles...), nil
}
