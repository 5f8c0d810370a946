package gitmerge

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitstate"
)

// Purpose says what a merge is for, and so what becomes of a branch on which both sides have commits.
type Purpose struct {
	// TakeBack means that theirs is an older state. Later commits then stay, under one that reverts.
	// Otherwise theirs is new work, which is merged in.
	TakeBack bool
	Message  string // of the commit that either makes
}

// Resolve is ours.Merge, with git's merge for whatever both sides have changed. New objects are in the bench.
func (b Scratch) Resolve(ctx context.Context, base, ours, theirs gitstate.State, why Purpose) (merged gitstate.State, overlaps []Overlap, err error) {
	merged, contested := ours.Merge(base, theirs)
	tips := map[string][3]string{}
	for _, name := range contested.Refs {
		tips[name] = [3]string{base.WithHead()[name], ours.WithHead()[name], theirs.WithHead()[name]}
	}
	both := [3]string{base.Commit(), ours.Commit(), theirs.Commit()}
	// The files get both sides' work, so the branch that one side has made and checked out gets it too.
	if branch := theirs.Branch(); !why.TakeBack && branch != "" && base.Refs[branch]+ours.Refs[branch] == "" && both[1] != both[0] {
		tips[branch] = both
	} else if branch := ours.Branch(); why.TakeBack && ours.Head == base.Head && ours.Head != theirs.Head && both[1] != both[0] {
		if merged.Head, tips[cmp.Or(branch, "HEAD")] = ours.Head, both; theirs.Refs[branch] != "" {
			overlaps = append(overlaps, Overlap{Name: "HEAD, on whose branch there are new commits"})
		}
	}
	if !why.TakeBack && ours.Head != base.Head && ours.Head != theirs.Head && ours.Branch()+base.Branch() != "" {
		overlaps = append(overlaps, Overlap{Name: "HEAD"}) // Their files belong on the branch that they started from.
	}
	for _, name := range slices.Sorted(maps.Keys(tips)) {
		tip, inside, err := b.joinTips(ctx, name, tips[name], why)
		if err != nil {
			return merged, nil, err
		}
		if overlaps = append(overlaps, inside...); tip == "" && !why.TakeBack || len(inside) > 0 {
			overlaps = append(overlaps, Overlap{Name: name})
		} else if tip != "" && name == "HEAD" {
			merged.Head = tip
		} else if tip != "" {
			merged.Refs[name] = tip
		}
	}
	for _, name := range contested.Busy {
		if !why.TakeBack { // Or else it is that work tree's later work.
			overlaps = append(overlaps, Overlap{Name: name + ", which another worktree has checked out"})
		}
	}
	for _, path := range contested.Files {
		overlaps = append(overlaps, Overlap{Name: "git's " + filepath.Base(path)})
	}
	for _, name := range contested.Settings {
		overlaps = append(overlaps, Overlap{Name: "git's setting " + name.String()})
	}
	if len(contested.Staged) == 0 {
		return merged, overlaps, nil
	}
	index, inside, err := b.mergeIndexes(ctx, base.Index, ours.Index, theirs.Index, merged.Index, contested.Staged)
	merged.Index = index
	return merged, slices.Concat(inside, overlaps), err
}

// mergeIndexes gives git the entries in which the three differ. merged has the rest.
func (b Scratch) mergeIndexes(ctx context.Context, base, ours, theirs, merged gitindex.Index, contested []string) (_ gitindex.Index, overlaps []Overlap, _ error) {
	all, result := [3]map[string]gitindex.Index{base.ByPath(), ours.ByPath(), theirs.ByPath()}, merged.ByPath()
	isPlain := func(path string) bool {
		return !slices.ContainsFunc(slices.Concat(all[0][path], all[1][path], all[2][path]), func(e gitindex.Entry) bool { return e.Stage != '0' || e.Intent })
	}
	for _, path := range contested {
		if !isPlain(path) {
			overlaps = append(overlaps, Overlap{Name: path})
		}
	}
	var sides [3]gitindex.Index
	for i, side := range all {
		for path, entries := range side {
			if isPlain(path) && (!slices.Equal(all[0][path], all[1][path]) || !slices.Equal(all[0][path], all[2][path])) {
				sides[i] = append(sides[i], entries...)
				delete(result, path)
			}
		}
	}
	files, inside, err := b.MergeFiles(ctx, sides[0], sides[1], sides[2])
	for _, e := range files {
		if had := slices.Concat(all[1][e.Path], all[2][e.Path]); len(had) > 0 {
			e.Tag = had[0].Tag
		}
		result[e.Path] = gitindex.Index{e}
	}
	return gitindex.SortedIndex(result), append(overlaps, inside...), err
}

// joinTips takes a ref's base, ours and theirs. It returns no tip if they are not all commits of a branch or of notes.
func (b Scratch) joinTips(ctx context.Context, name string, tips [3]string, why Purpose) (tip string, overlaps []Overlap, err error) {
	base, ours, theirs := tips[0], tips[1], tips[2]
	if !gitfacts.IsHash(ours) || !gitfacts.IsHash(theirs) || name != "HEAD" && !strings.HasPrefix(name, "refs/heads/") && !strings.HasPrefix(name, "refs/notes/") {
		return "", nil, nil
	}
	if base == "" && !why.TakeBack {
		base, _ = b.Line(ctx, "", "merge-base", ours, theirs)
	}
	parents := []string{ours}
	switch {
	case base == "" && strings.HasPrefix(name, "refs/notes/") && !why.TakeBack: // Each side has made the first note.
		if base, err = b.Line(ctx, "", "hash-object", "-w", "-t", "tree", "--stdin"); err != nil {
			return "", nil, err
		}
		parents = append(parents, theirs)
	case !gitfacts.IsHash(base):
		return "", nil, nil
	case why.TakeBack:
	case b.Contains(ctx, ours, theirs) && b.Contains(ctx, theirs, base):
		return ours, nil, nil
	case b.Contains(ctx, theirs, ours) && b.Contains(ctx, ours, base):
		return theirs, nil, nil
	case !b.Contains(ctx, ours, base): // A merge would bring back the commits that we have rewritten.
		return b.rebase(ctx, base, ours, theirs)
	case b.Contains(ctx, theirs, base):
		parents = append(parents, theirs)
	default: // They have rewritten commits on which we have built.
		return "", nil, nil
	}
	tree, overlaps, err := b.mergeTrees(ctx, base, ours, theirs)
	if err != nil || len(overlaps) > 0 {
		return "", overlaps, err
	}
	if own, _ := b.LookUp(ctx, []string{ours + "^{tree}"}); why.TakeBack && slices.Contains(own, tree) {
		return ours, nil, nil
	}
	tip, err = b.commitAsUser(ctx, tree, parents, why.Message)
	return tip, nil, err
}

// commitAsUser dates a commit like its newest parent, so that the same merge always gives the same one.
func (b Scratch) commitAsUser(ctx context.Context, tree string, parents []string, message string) (string, error) {
	date, err := b.Line(ctx, "", append([]string{"log", "-1", "--date=raw", "--format=%cd"}, parents...)...)
	if err != nil {
		return "", err
	}
	who, err := b.project.WithEnv("GIT_COMMITTER_DATE=@"+date).Line(ctx, "", "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return "", err
	}
	return b.commit(ctx, tree, parents, "author "+who+"\ncommitter "+who+"\n\n"+message+"\n")
}

// rebase copies the commits from base to theirs onto ours, each with its author, dates and message.
func (b Scratch) rebase(ctx context.Context, base, ours, theirs string) (tip string, _ []Overlap, _ error) {
	out, err := b.Output(ctx, "", "rev-list", "--reverse", "--first-parent", theirs, "^"+base)
	if err != nil || !b.Contains(ctx, theirs, base) {
		return "", nil, err
	}
	tip = ours
	dropped := regexp.MustCompile(`(?m)^(tree|parent|gpgsig\S*|mergetag) .*\n( .*\n)*`)
	for _, commit := range git.Records(out, "\n") {
		tree, overlaps, err := b.mergeTrees(ctx, base, tip, commit)
		if err != nil || len(overlaps) > 0 {
			return "", overlaps, err
		}
		text, err := b.Output(ctx, "", "cat-file", "commit", commit)
		header, message, _ := strings.Cut(text, "\n\n")
		if base = commit; err == nil {
			tip, err = b.commit(ctx, tree, []string{tip}, dropped.ReplaceAllString(header+"\n", "")+"\n"+message)
		}
		if err != nil {
			return "", nil, err
		}
	}
	return tip, nil, nil
}
