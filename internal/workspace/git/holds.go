package git

import (
	"context"
	"slices"
)

// HasContent reports whether the repository has a file with this content, which any box can then read from there.
func (r Repo) HasContent(ctx context.Context, content []byte) bool {
	hash, err := r.Line(ctx, string(content), "hash-object", "--stdin")
	if err != nil {
		return false
	}
	found, _ := r.LookUp(ctx, []string{hash}) // What git cannot show is not held.
	return slices.Contains(found, hash)
}
