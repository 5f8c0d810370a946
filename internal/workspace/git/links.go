package git

import (
	"context"

	"boxenv/internal/workspace/git/gitconfig"
)

// MakePlain has git rewrite an index file in one piece. It enters no other repository.
func (r Repo) MakePlain(ctx context.Context, file string) error {
	plain := gitconfig.Config{{Key: "index.recordEndOfIndexEntries"}, {Key: "index.recordOffsetTable"}}
	return r.WithEnv("GIT_DIR="+r.Dir, "GIT_INDEX_FILE="+file).WithConfig(plain).Run(ctx, "", "update-index", "--force-write-index")
}
