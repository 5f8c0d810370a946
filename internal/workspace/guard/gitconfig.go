package guard

import (
	"context"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitjudge"
)

// judgeConfig compares a git config that no filter covers with what the launch found. It reports whether git can read
// the content, and names the changes that are not harmless.
func (g *Guard) judgeConfig(ctx context.Context, e *Entry, content Copy) (parsed bool, risky []string) {
	now, err := g.Git.ParseConfig(ctx, content.Data)
	if err != nil {
		return false, nil
	}
	dir := filepath.Dir(e.Path)
	r := gitjudge.NewStranger(now, g.Root, dir)
	r.Private = g.Private
	r.PerWorktree = filepath.Base(e.Path) == "config.worktree"
	r.IsSubmodule = g.Layout.Common != "" && hostfs.Within(dir, filepath.Join(g.Layout.Common, "modules"))
	switch {
	case e.Trusted.Mode != absent || slices.Contains(g.Controls.Configs, e.Path):
		r.Standing = gitjudge.InUse
		r.Was, _ = g.Git.ParseConfig(ctx, e.Trusted.Data) // If this fails, every setting is new.
		r.Launch = r.Was
		r.Approved = gitconfig.KnownIn(filepath.Dir(g.Quarantine.Dir)).Has
		r.IsGone = g.Git.GoneFrom(ctx, dir, r.Was)
	case g.Layout.Common != "" && hostfs.Within(dir, g.Layout.Common):
		r.Standing = gitjudge.Cloning
	}
	risky = gitconfig.Names(r.Unsafe())
	if r.Reorders() {
		risky = append(risky, "the order of its settings")
	}
	return true, risky
}
