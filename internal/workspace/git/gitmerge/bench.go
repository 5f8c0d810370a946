package gitmerge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitindex"
)

// Bench is a repository of boxenv's own in which git merges. It borrows a project's objects and has none of its
// config or attributes, so no merge driver runs, and a merge that fails leaves nothing behind.
type Scratch struct {
	git.Repo

	project git.Repo
}

// NewScratch makes one in dir. r need not be a repository.
func NewScratch(ctx context.Context, r git.Repo, dir, format string) (Scratch, error) {
	own, err := r.Program.Create(ctx, dir, format)
	b := Scratch{own.WithConfig(gitconfig.Config{{Key: "merge.directoryRenames", Value: "false"}}), r}
	if err != nil || r.Common == "" {
		return b, err
	}
	shallow, err := store.Read(os.OpenFile, filepath.Join(r.Common, "shallow"), 64<<20)
	if err == nil {
		err = os.WriteFile(filepath.Join(b.Dir, "shallow"), shallow, 0o600)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return b, err
	}
	// The link spares the list a path that would need quoting.
	if err := os.Symlink(filepath.Join(r.Common, "objects"), filepath.Join(b.Dir, "borrowed")); err != nil {
		return b, err
	}
	return b, os.WriteFile(filepath.Join(b.Dir, "objects/info/alternates"), []byte("../borrowed\n"), 0o600)
}

// Add makes a blob of each file in the bench's own folder that is named, as it is.
func (b Scratch) Add(ctx context.Context, names []string) error {
	return b.Run(ctx, strings.Join(names, "\n"), "hash-object", "-w", "--no-filters", "--stdin-paths")
}

// Overlap is a file or a ref that cannot be merged.
type Overlap struct {
	Name  string
	Lines string // where, in our version, if that is known
}

// MergeFiles merges three lists of files, and follows renames.
func (b Scratch) MergeFiles(ctx context.Context, base, ours, theirs gitindex.Index) (gitindex.Index, []Overlap, error) {
	var trees [3]string
	for i, files := range []gitindex.Index{base, ours, theirs} {
		built, err := b.WithIndex(ctx, b.Root, files)
		if err == nil {
			trees[i], err = built.Line(ctx, "", "write-tree", "--missing-ok")
		}
		if err != nil {
			return nil, nil, err
		}
	}
	tree, overlaps, err := b.mergeTrees(ctx, trees[0], trees[1], trees[2])
	if err != nil || len(overlaps) > 0 {
		return nil, overlaps, err
	}
	out, err := b.Output(ctx, "", "ls-tree", "-r", "-z", tree)
	var merged gitindex.Index
	for _, record := range git.Records(out, "\x00") {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		merged = append(merged, gitindex.Entry{Tag: 'H', Stage: '0', Mode: fields[0], Hash: fields[2], Path: path})
	}
	return merged, nil, err
}

// mergeTrees takes trees or commits. Before 2.40 git cannot be told the base, so it gets commits that have that one.
func (b Scratch) mergeTrees(ctx context.Context, base, ours, theirs string) (tree string, overlaps []Overlap, err error) {
	sides, err := b.LookUp(ctx, []string{base + "^{tree}", ours + "^{tree}", theirs + "^{tree}"})
	if err != nil {
		return "", nil, err
	}
	if slices.Contains(sides, "") {
		return "", nil, errors.New("git no longer has a commit that is needed to merge")
	}
	var commits []string
	for i, side := range sides {
		const nobody = "boxenv <> 0 +0000"
		commit, err := b.commit(ctx, side, commits[:min(i, 1)], "author "+nobody+"\ncommitter "+nobody+"\n\n"+strconv.Itoa(i))
		if commits = append(commits, commit); err != nil {
			return "", nil, err
		}
	}
	var out strings.Builder
	err = b.Stream(ctx, nil, &out, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", commits[1], commits[2])
	names := git.Records(out.String(), "\x00")
	if err != nil && len(names) <= 1 { // It fails if there is a conflict, too, but then it names the files.
		return "", nil, err
	}
	if len(names) == 0 {
		return "", nil, errors.New("git merge-tree printed nothing")
	}
	for i, name := range names[1:] {
		name = regexp.MustCompile(`~[0-9a-f]{40,64}$`).ReplaceAllString(name, "") // A folder is in this file's way.
		if overlaps = append(overlaps, Overlap{Name: name}); i < 20 {
			overlaps[i].Lines = overlapping(b.hunks(ctx, sides[0], sides[1], name), b.hunks(ctx, sides[0], sides[2], name))
		}
	}
	return names[0], overlaps, nil
}

func (b Scratch) commit(ctx context.Context, tree string, parents []string, rest string) (string, error) {
	text := "tree " + tree + "\n"
	for _, parent := range parents {
		text += "parent " + parent + "\n"
	}
	return b.Line(ctx, text+rest, "hash-object", "-w", "-t", "commit", "--stdin")
}

// hunk is a change: the lines from and to, the last not included, in the old version and in the new.
type hunk struct{ was, now [2]int }

// hunks returns none for a file that is binary, or absent on one side.
func (b Scratch) hunks(ctx context.Context, old, tree, path string) (all []hunk) {
	out, _ := b.Output(ctx, "", "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--histogram", "-U0", "--inter-hunk-context=0", old+":"+path, tree+":"+path)
	span := func(start, count string) [2]int {
		from, _ := strconv.Atoi(start)
		size, _ := strconv.Atoi(cmp.Or(count, "1"))
		if size == 0 { // Git names the line before the gap.
			from++
		}
		return [2]int{from, from + size}
	}
	for _, m := range regexp.MustCompile(`(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@`).FindAllStringSubmatch(out, -1) {
		all = append(all, hunk{span(m[1], m[2]), span(m[3], m[4])})
	}
	return all
}

// overlapping names our lines that touch theirs.
func overlapping(ours, theirs []hunk) string {
	var spans []string
	for _, our := range ours {
		for len(theirs) > 0 && theirs[0].was[1] < our.was[0] {
			theirs = theirs[1:]
		}
		switch from, last := our.now[0], our.now[1]-1; {
		case len(theirs) == 0 || theirs[0].was[0] > our.was[1] || len(spans) == 10:
		case last > from:
			spans = append(spans, fmt.Sprint(from, "-", last))
		default:
			spans = append(spans, strconv.Itoa(from))
		}
	}
	return strings.Join(spans, ", ")
}
