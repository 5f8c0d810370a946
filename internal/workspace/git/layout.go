package git

import (
	"context"
)

// Ignores reports whether git would ignore a file at path.
func (r Repo) Ignores(ctx context.Context, path string) bool {
	return r.Run(ctx, "", "check-ignore", "--quiet", "--", path) == nil
}
