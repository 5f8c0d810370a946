package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// GoneFrom returns a Rewrite's IsGone for the repository at dir. It reads the refs once, when it is first called.
func (p Program) GoneFrom(ctx context.Context, dir string, settings gitconfig.Config) func(ref string) bool {
	read := sync.OnceValues(func() (gitfacts.Refs, error) {
		return p.Repo(gitdir.Layout{Dir: dir, Common: dir}).WithTree("/").Refs(ctx, settings)
	})
	return func(ref string) bool {
		refs, err := read()
		return err == nil && refs[ref] == ""
	}
}

// NamesAnotherRoot reports a repository that does not take root for its work tree, or whose config cannot be read.
func (p Program) NamesAnotherRoot(ctx context.Context, dir, root string) bool {
	relative, _ := filepath.Rel(dir, root)
	for _, name := range []string{gitdir.SharedConfig, gitdir.WorktreeConfig} {
		text, err := store.Read(os.OpenFile, filepath.Join(dir, name), gitdir.MaxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return true
		}
		settings, err := p.ParseConfig(ctx, text)
		if err != nil {
			return true
		}
		if named := settings.Get("core.worktree"); named != "" && named != root && named != relative {
			return true
		}
	}
	return false
}
