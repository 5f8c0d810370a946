package gitstate

import (
	"context"
	"maps"
	"slices"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file says which objects a state needs.

// Tips returns the objects from which everything that the state needs is reachable, the index aside. They are sorted.
func (s State) Tips() []string {
	tips := slices.Concat(s.Others, s.Refs.Hashes())
	if gitfacts.IsHash(s.Head) {
		tips = append(tips, s.Head)
	}
	for _, entry := range s.Stash {
		tips = append(tips, entry.Hash)
	}
	return sortedSet(tips)
}

// Objects returns the tips and the blobs of the index.
func (s State) Objects() []string {
	objects := s.Tips()
	for _, entry := range s.Index {
		if entry.HasBlob() {
			objects = append(objects, entry.Hash)
		}
	}
	return objects
}

// SameObjects reports that two states certainly need the same objects, and that the remotes have the same of those.
func (s State) SameObjects(other State) bool {
	if s.Staged || other.Staged {
		return false
	}

	sameRefs := s.Head == other.Head && maps.Equal(s.Refs, other.Refs) && slices.Equal(s.Stash, other.Stash)
	return sameRefs && slices.Equal(s.Held, other.Held) && slices.Equal(s.Others, other.Others)
}

// Needs returns the objects to save for a state. They are its tips and its staged blobs, less the commits that a remote
// has.
func Needs(ctx context.Context, repo git.Repo, s State) ([]string, error) {
	needs := s.Tips()
	if s.Staged {
		committed, err := repo.BlobsOf(ctx, s.Commit())
		if err != nil {
			return nil, err
		}
		for _, entry := range s.Index {
			if entry.HasBlob() && !committed[entry.Hash] {
				needs = append(needs, entry.Hash)
			}
		}
	}

	return slices.DeleteFunc(sortedSet(needs), func(hash string) bool {
		_, onRemote := slices.BinarySearch(s.Held, hash)
		return onRemote
	}), nil
}

// sortedSet sorts words in place, and drops those that repeat.
func sortedSet(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}
