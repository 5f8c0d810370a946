package gitmerge

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// Overlap is a file, a ref or a setting that cannot be merged.
type Overlap struct {
	Name string
	// Lines says where in our version of a file the two sides meet, if that is known.
	Lines string
}

// maxLocated is how many overlaps of one merge get their Lines. Each takes two runs of git.
const maxLocated = 20

// sides names the three commits or trees of a merge.
type sides struct {
	base, ours, theirs string
}

// MergeFiles merges three lists of files, and follows renames. If there is any overlap, it returns no files.
func (s Scratch) MergeFiles(ctx context.Context, base, ours, theirs gitindex.Index) (gitindex.Index, []Overlap, error) {
	baseTree, err := s.writeTree(ctx, base)
	if err != nil {
		return nil, nil, err
	}
	ourTree, err := s.writeTree(ctx, ours)
	if err != nil {
		return nil, nil, err
	}
	theirTree, err := s.writeTree(ctx, theirs)
	if err != nil {
		return nil, nil, err
	}

	tree, overlaps, err := s.mergeTrees(ctx, sides{base: baseTree, ours: ourTree, theirs: theirTree})
	if err != nil {
		return nil, nil, err
	}
	if len(overlaps) > 0 {
		return nil, overlaps, nil
	}

	merged, err := s.listTree(ctx, tree)
	return merged, nil, err
}

// writeTree makes a tree of files. The repository need have only those blobs whose content has to be merged.
func (s Scratch) writeTree(ctx context.Context, files gitindex.Index) (string, error) {
	withFiles, err := s.WithIndex(ctx, s.Root, files)
	if err != nil {
		return "", err
	}
	return withFiles.Line(ctx, "", "write-tree", "--missing-ok")
}

// listTree returns the files of a tree, at any depth.
func (s Scratch) listTree(ctx context.Context, tree string) (gitindex.Index, error) {
	out, err := s.Output(ctx, "", "ls-tree", "-r", "-z", tree)
	if err != nil {
		return nil, err
	}

	var files gitindex.Index
	for _, record := range git.Records(out, "\x00") {
		// Each record is "MODE KIND HASH", a tab and the path.
		about, path, _ := strings.Cut(record, "\t")
		mode, rest, _ := strings.Cut(about, " ")
		_, hash, _ := strings.Cut(rest, " ")
		files = append(files, gitindex.Entry{
			Tag: gitindex.TagPlain, Stage: gitindex.Merged, Mode: mode, Hash: hash, Path: path,
		})
	}
	return files, nil
}

// mergeTrees merges three trees, or those of three commits. The tree that it returns is of use only without overlaps.
func (s Scratch) mergeTrees(ctx context.Context, objects sides) (string, []Overlap, error) {
	trees, err := s.treesOf(ctx, objects)
	if err != nil {
		return "", nil, err
	}
	commits, err := s.commitSides(ctx, trees)
	if err != nil {
		return "", nil, err
	}

	// Git prints the merged tree, and then the files with a conflict. It also fails if there are any of those.
	var out strings.Builder
	err = s.Stream(ctx, nil, &out,
		"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", commits.ours, commits.theirs)
	records := git.Records(out.String(), "\x00")
	hasConflicts := len(records) > 1
	if err != nil && !hasConflicts {
		return "", nil, err
	}
	if len(records) == 0 {
		return "", nil, errors.New("git merge-tree printed nothing")
	}
	return records[0], s.describeConflicts(ctx, trees, records[1:]), nil
}

func (s Scratch) treesOf(ctx context.Context, objects sides) (sides, error) {
	names := []string{objects.base + "^{tree}", objects.ours + "^{tree}", objects.theirs + "^{tree}"}
	trees, err := s.Resolve(ctx, names)
	if err != nil {
		return sides{}, err
	}
	if len(trees) != len(names) || slices.Contains(trees, "") {
		return sides{}, errors.New("git no longer has a commit that is needed to merge")
	}
	return sides{base: trees[0], ours: trees[1], theirs: trees[2]}, nil
}

// commitSides makes a commit of each tree, with that of the base as the parent of the other two.
// Before version 2.40, git cannot be told the base of a merge in any other way.
func (s Scratch) commitSides(ctx context.Context, trees sides) (sides, error) {
	const nobody = "boxenv <> 0 +0000"

	base, err := s.writeCommit(ctx, trees.base, nil, authoredBy(nobody, "base"))
	if err != nil {
		return sides{}, err
	}
	ours, err := s.writeCommit(ctx, trees.ours, []string{base}, authoredBy(nobody, "ours"))
	if err != nil {
		return sides{}, err
	}
	theirs, err := s.writeCommit(ctx, trees.theirs, []string{base}, authoredBy(nobody, "theirs"))
	if err != nil {
		return sides{}, err
	}
	return sides{base: base, ours: ours, theirs: theirs}, nil
}

// describeConflicts returns an overlap for each of the paths at which git could not merge trees.
func (s Scratch) describeConflicts(ctx context.Context, trees sides, paths []string) []Overlap {
	// Git appends the name of a commit to that of a file in whose way a folder is.
	movedAside := regexp.MustCompile(`~[0-9a-f]{40,64}$`)

	var overlaps []Overlap
	for i, path := range paths {
		overlap := Overlap{Name: movedAside.ReplaceAllString(path, "")}
		if i < maxLocated {
			ours := s.hunks(ctx, trees.base, trees.ours, overlap.Name)
			theirs := s.hunks(ctx, trees.base, trees.theirs, overlap.Name)
			overlap.Lines = overlapping(ours, theirs)
		}
		overlaps = append(overlaps, overlap)
	}
	return overlaps
}
