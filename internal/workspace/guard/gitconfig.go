package guard

import (
	"context"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitjudge"
)

// judgeConfig compares a git config that is not filtered with what the launch found. It reports whether git can read
// the content, and names the changes that are not harmless.
func (g *Guard) judgeConfig(ctx context.Context, e *Entry, content Copy) (parsed bool, risky []string) {
	now, err := g.Git.ParseConfig(ctx, content.Data)
	if err != nil {
		return false, nil
	}

	dir := filepath.Dir(e.Path)
	inOwnRepository := g.Layout.Common != "" && hostfs.Within(dir, g.Layout.Common)
	rewrite := gitjudge.NewStranger(now, g.Root, dir)
	rewrite.Private = g.Private
	rewrite.PerWorktree = filepath.Base(e.Path) == "config.worktree"
	rewrite.IsSubmodule = inOwnRepository && hostfs.Within(dir, filepath.Join(g.Layout.Common, "modules"))

	wasInUse := !e.Trusted.isAbsent() || slices.Contains(g.Controls.Configs, e.Path)
	if wasInUse {
		was, _ := g.Git.ParseConfig(ctx, e.Trusted.Data) // If git cannot read the old one, every setting is new.
		projectState := filepath.Dir(g.Quarantine.Dir)
		rewrite.Standing = gitjudge.InUse
		rewrite.Was = was
		rewrite.Launch = was
		rewrite.Approved = gitconfig.KnownIn(projectState).Has
		rewrite.IsGone = g.Git.GoneFrom(ctx, dir, was)
	} else if inOwnRepository {
		// This is a new worktree or submodule.
		rewrite.Standing = gitjudge.Cloning
	}

	risky = gitconfig.Names(rewrite.Unsafe())
	if rewrite.Reorders() {
		risky = append(risky, "the order of its settings")
	}
	return true, risky
}
