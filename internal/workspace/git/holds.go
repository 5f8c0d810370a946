package git

import (
	"context"
	"slices"
)

// Differs reports a tracked file that is not as the index has it. The path is relative to the work tree.
func (f Facts) Differs(path string) bool { return slices.Contains(f.differing, path) }

// Holds reports whether the repository has a file with this content, which any box can then read from there.
func (r Repo) Holds(ctx context.Context, content []byte) bool {
	hash, err := r.line(ctx, string(content), "hash-object", "--stdin")
	if err != nil {
		return false
	}
	found, _ := r.lookUp(ctx, []string{hash}) // What git cannot show is not held.
	return slices.Contains(found, hash)
}
