package gitmerge

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file joins the commits that two sides have made on one ref.

// joinTips returns a commit for the ref name that has both sides' work. It returns no commit if files overlap, and
// neither a commit nor overlaps if the tips cannot be joined at all.
func (s Scratch) joinTips(ctx context.Context, name string, tips sides, why Purpose) (string, []Overlap, error) {
	isNotes := strings.HasPrefix(name, "refs/notes/")
	isJoinable := name == "HEAD" || strings.HasPrefix(name, "refs/heads/") || isNotes
	if !isJoinable || !gitfacts.IsHash(tips.ours) || !gitfacts.IsHash(tips.theirs) {
		return "", nil, nil
	}

	bothHaveMadeIt := tips.base == "" && !why.TakeBack
	if bothHaveMadeIt {
		// Git fails if the two have no ancestor in common, and the base then stays empty.
		tips.base, _ = s.Line(ctx, "", "merge-base", tips.ours, tips.theirs)
		if tips.base == "" && isNotes {
			return s.joinFirstNotes(ctx, tips, why.Message)
		}
	}

	switch {
	case !gitfacts.IsHash(tips.base):
		return "", nil, nil
	case why.TakeBack:
		return s.revert(ctx, tips, why.Message)
	}
	return s.joinNewWork(ctx, tips, why.Message)
}

// joinFirstNotes merges two histories of notes that each side has begun by itself. Their base is the empty tree.
func (s Scratch) joinFirstNotes(ctx context.Context, tips sides, message string) (string, []Overlap, error) {
	emptyTree, err := s.Line(ctx, "", "hash-object", "-w", "-t", "tree", "--stdin")
	if err != nil {
		return "", nil, err
	}
	tips.base = emptyTree
	return s.merge(ctx, tips, message)
}

// joinNewWork chooses between moving forward, merging and rebasing.
func (s Scratch) joinNewWork(ctx context.Context, tips sides, message string) (string, []Overlap, error) {
	weHaveRewritten := !s.Contains(ctx, tips.ours, tips.base)
	theyHaveRewritten := !s.Contains(ctx, tips.theirs, tips.base)

	switch {
	case !theyHaveRewritten && s.Contains(ctx, tips.ours, tips.theirs):
		return tips.ours, nil, nil
	case !weHaveRewritten && s.Contains(ctx, tips.theirs, tips.ours):
		return tips.theirs, nil, nil
	case theyHaveRewritten:
		// Our commits rest on ones that their side has dropped, and only the user can say which are to stay.
		return "", nil, nil
	case weHaveRewritten:
		// A merge would bring back the commits that we have dropped.
		return s.rebase(ctx, tips)
	}
	return s.merge(ctx, tips, message)
}

// merge makes a commit whose parents are both tips.
func (s Scratch) merge(ctx context.Context, tips sides, message string) (string, []Overlap, error) {
	tree, overlaps, err := s.mergeTrees(ctx, tips)
	if err != nil {
		return "", nil, err
	}
	if len(overlaps) > 0 {
		return "", overlaps, nil
	}

	commit, err := s.commitAsUser(ctx, tree, []string{tips.ours, tips.theirs}, message)
	return commit, nil, err
}

// revert makes a commit on ours that has the changes from base back to theirs, unless that would change no file.
func (s Scratch) revert(ctx context.Context, tips sides, message string) (string, []Overlap, error) {
	tree, overlaps, err := s.mergeTrees(ctx, tips)
	if err != nil {
		return "", nil, err
	}
	if len(overlaps) > 0 {
		return "", overlaps, nil
	}

	ourTree, err := s.Resolve(ctx, []string{tips.ours + "^{tree}"})
	if err != nil {
		return "", nil, err
	}
	if slices.Contains(ourTree, tree) {
		return tips.ours, nil, nil
	}

	commit, err := s.commitAsUser(ctx, tree, []string{tips.ours}, message)
	return commit, nil, err
}

// commitAsUser makes a commit in the user's name. It has the date of its newest parent, so that the same merge always
// gives the same commit.
func (s Scratch) commitAsUser(ctx context.Context, tree string, parents []string, message string) (string, error) {
	date, err := s.Line(ctx, "", append([]string{"log", "-1", "--date=raw", "--format=%cd"}, parents...)...)
	if err != nil {
		return "", err
	}
	identity, err := s.project.WithEnv("GIT_COMMITTER_DATE=@"+date).Line(ctx, "", "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return "", err
	}
	return s.writeCommit(ctx, tree, parents, authoredBy(identity, message+"\n"))
}

// rebase copies the commits from base to theirs onto ours, and returns the last copy.
func (s Scratch) rebase(ctx context.Context, tips sides) (string, []Overlap, error) {
	out, err := s.Output(ctx, "", "rev-list", "--reverse", "--first-parent", tips.theirs, "^"+tips.base)
	if err != nil {
		return "", nil, err
	}

	previous := tips.base
	tip := tips.ours
	for _, commit := range git.Records(out, "\n") {
		tree, overlaps, err := s.mergeTrees(ctx, sides{base: previous, ours: tip, theirs: commit})
		if err != nil {
			return "", nil, err
		}
		if len(overlaps) > 0 {
			return "", overlaps, nil
		}

		tip, err = s.copyCommit(ctx, commit, tree, tip)
		if err != nil {
			return "", nil, err
		}
		previous = commit
	}
	return tip, nil, nil
}

// copyCommit makes a commit like the original with another tree and parent. It keeps the author, the dates and the
// message byte for byte, and drops the signatures, which would no longer be valid.
func (s Scratch) copyCommit(ctx context.Context, original, tree, parent string) (string, error) {
	content, err := s.Output(ctx, "", "cat-file", "commit", original)
	if err != nil {
		return "", err
	}
	headers, message, _ := strings.Cut(content, "\n\n")

	// A header goes on in the following lines that start with a space.
	dropped := regexp.MustCompile(`(?m)^(tree|parent|gpgsig\S*|mergetag) .*\n( .*\n)*`)
	kept := dropped.ReplaceAllString(headers+"\n", "")
	return s.writeCommit(ctx, tree, []string{parent}, kept+"\n"+message)
}
