package gitinspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file reads `git status --porcelain=v2`, which git-status(1) describes.

// These are the fields of a record for an ordinary change, after its tag.
const (
	// The field lettersField has one letter for how the index differs from HEAD, and one for how the file differs
	// from the index. A dot means that it does not.
	lettersField   = 0
	headHashField  = 5
	indexHashField = 6
	pathField      = 7
)

// conflictPathField is the place of the path in a record for a conflict, after its tag.
const conflictPathField = 9

// readStatus fills in the branch, HEAD, and the changed and ignored files that `git status` reports.
// It does not enter submodules, whose config and ignore settings are not trusted.
func readStatus(ctx context.Context, repo git.Repo, facts *gitfacts.Facts) error {
	out, err := repo.Output(ctx, "", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=normal", "--ignored=matching", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}

	facts.Intended = map[string]bool{}
	maybeIntended := map[string]bool{}
	for _, record := range git.Records(out, "\x00") {
		tag, rest, _ := strings.Cut(record, " ")
		switch tag {
		case "#":
			addHeader(facts, rest)
		case "?":
			facts.Changes = append(facts.Changes, gitfacts.Change{Path: rest, Kind: gitfacts.Untracked})
		case "!":
			facts.Ignored = append(facts.Ignored, strings.TrimSuffix(rest, "/"))
		case "u":
			fields := strings.SplitN(rest, " ", conflictPathField+1)
			path := fields[len(fields)-1]
			facts.Changes = append(facts.Changes, gitfacts.Change{Path: path, Kind: gitfacts.Conflicted})
		case "1":
			change, err := parseChange(rest)
			if err != nil {
				return err
			}
			change.addTo(facts)
			if change.mayBeIntended() {
				maybeIntended[change.path] = true
			}
		default:
			return fmt.Errorf("git status printed a record of the unknown kind %q", tag)
		}
	}
	return confirmIntended(ctx, repo, facts, maybeIntended)
}

func addHeader(facts *gitfacts.Facts, header string) {
	name, value, _ := strings.Cut(header, " ")
	switch {
	case name == "branch.oid" && value != "(initial)":
		facts.Head = value
	case name == "branch.head" && value != "(detached)":
		facts.Branch = value
	}
}

// change is a record for an ordinary change.
type change struct {
	path string
	// staged is git's letter for how the index differs from HEAD, and unstaged for how the file differs from the index.
	staged, unstaged    byte
	headHash, indexHash string
}

// These are the letters of a change that boxenv tells apart.
const (
	letterSame    = '.'
	letterAdded   = 'A'
	letterDeleted = 'D'
)

func parseChange(record string) (change, error) {
	fields := strings.SplitN(record, " ", pathField+1)
	if len(fields) <= pathField || len(fields[lettersField]) != 2 {
		return change{}, errors.New("git status printed a record of an unknown shape")
	}

	return change{
		path:      fields[pathField],
		staged:    fields[lettersField][0],
		unstaged:  fields[lettersField][1],
		headHash:  fields[headHashField],
		indexHash: fields[indexHashField],
	}, nil
}

func (c change) addTo(facts *gitfacts.Facts) {
	kind := gitfacts.Modified
	switch {
	case c.staged != letterSame:
		kind = gitfacts.Staged
	case c.unstaged == letterDeleted:
		kind = gitfacts.Deleted
	}
	facts.Changes = append(facts.Changes, gitfacts.Change{Path: c.path, Kind: kind})

	if c.unstaged != letterSame {
		facts.Differing = append(facts.Differing, c.path)
	}
	// Only a file that was added with --intent-to-add is in the index, and yet new to it.
	if c.unstaged == letterAdded {
		facts.Intended[c.path] = true
	}
}

// mayBeIntended reports the record of an empty file that was committed and has changed. Git prints the same for a file
// that was added with --intent-to-add and then deleted.
func (c change) mayBeIntended() bool {
	if c.staged != letterSame || c.unstaged == letterAdded {
		return false
	}
	return slices.Contains(emptyBlob(), c.headHash) || slices.Contains(emptyBlob(), c.indexHash)
}

var emptyBlob = sync.OnceValue(func() []string { return git.BlobNames(nil) })

// confirmIntended adds those of candidates to facts.Intended that HEAD does not have.
func confirmIntended(ctx context.Context, repo git.Repo, facts *gitfacts.Facts, candidates map[string]bool) error {
	if len(candidates) == 0 {
		return nil
	}

	out, err := repo.Output(ctx, "", "diff", "--cached", "--ita-visible-in-index", "--name-only", "-z",
		"--no-renames", "--no-relative", "--diff-filter=A")
	if err != nil {
		return err
	}
	for _, path := range git.Records(out, "\x00") {
		if candidates[path] {
			facts.Intended[path] = true
		}
	}
	return nil
}
