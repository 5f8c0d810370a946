package gitstate

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// setIndex replaces the index in one step. The work tree's files must be in place.
func setIndex(ctx context.Context, r git.Repo, scratch string, index gitindex.Index) error {
	built, err := r.WithIndex(ctx, scratch, index)
	if err != nil {
		return err
	}
	if err := addIntended(ctx, built, filepath.Join(scratch, "intended"), index); err != nil {
		return err
	}
	for _, step := range []struct {
		paths string
		args  []string
	}{
		{index.Paths(gitindex.Entry.Assumed), []string{"update-index", "--assume-unchanged", "-z", "--stdin"}},
		{index.Paths(gitindex.Entry.Skipped), []string{"update-index", "--skip-worktree", "-z", "--stdin"}},
	} {
		if step.paths != "" {
			if err := built.Run(ctx, step.paths, step.args...); err != nil {
				return err
			}
		}
	}
	if err := built.Run(ctx, "", "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	data, err := os.ReadFile(filepath.Join(scratch, "index"))
	if err != nil {
		return err
	}
	return git.PutFile(r.Dir, "index", git.File{Data: data, Mode: 0o644})
}

// addIntended has git add a folder of stand-ins. The files themselves may be gone, and git is slow with a long list of names.
func addIntended(ctx context.Context, r git.Repo, dir string, index gitindex.Index) error {
	intended := slices.DeleteFunc(slices.Clone(index), func(e gitindex.Entry) bool { return !e.Intent })
	if len(intended) == 0 {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, e := range intended {
		if err := store.Put(hostfs.Tree{}.Canonical(dir), e.Path, e.FileMode(), strings.NewReader("x")); err != nil {
			return err
		}
	}
	return r.WithTree(dir).Run(ctx, "", "add", "--force", "--intent-to-add", "--ignore-removal", ".")
}
