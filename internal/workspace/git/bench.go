package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
)

// Create makes an empty repository in dir.
func (p Program) Create(ctx context.Context, dir, format string) (Repo, error) {
	r := p.Repo(gitdir.Layout{Root: dir, Dir: filepath.Join(dir, ".git")})
	if err := store.RemoveAll(dir); err != nil {
		return r, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return r, err
	}
	return r, r.WithEnv("GIT_DIR="+r.Dir).Run(ctx, "", "init", "--quiet", "--template=", "--object-format="+cmp.Or(format, "sha1"))
}
