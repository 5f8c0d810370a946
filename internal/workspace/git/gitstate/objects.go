package gitstate

import (
	"context"
	"slices"

	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// Needs returns the objects to save for a state: its tips and its staged blobs, less the commits that a remote has.
func Needs(ctx context.Context, r git.Repo, s State) ([]string, error) {
	needs := s.Tips()
	if s.Staged {
		committed, err := r.BlobsOf(ctx, s.Commit())
		if err != nil {
			return nil, err
		}
		for _, e := range s.Index {
			if !committed[e.Hash] && e.Mode != gitindex.ModeSubmodule && !e.Intent {
				needs = append(needs, e.Hash)
			}
		}
	}
	slices.Sort(needs)
	return slices.DeleteFunc(slices.Compact(needs), func(hash string) bool {
		_, held := slices.BinarySearch(s.Held, hash)
		return held
	}), nil
}
