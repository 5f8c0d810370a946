package guard

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// addRepository guards the controls in a git folder. In one that was not there
// at the launch nothing is trusted, whatever its age: a box may have moved it there.
func (b *Baseline) addRepository(dir string, atLaunch bool) {
	if b.entry(filepath.Join(dir, "config")) != nil || b.top(dir) == "" || hostfs.WithinAny(dir, b.Filtered) {
		return
	}
	b.add(dir, folder, atLaunch)
	b.add(filepath.Join(dir, "config"), config, atLaunch)
	b.add(filepath.Join(dir, "config.worktree"), config, atLaunch)
	b.add(filepath.Join(dir, "hooks"), hooks, atLaunch)
	if atLaunch {
		b.add(filepath.Join(dir, "commondir"), pointer, true)
		b.add(filepath.Join(dir, "gitdir"), pointer, true)
	} else {
		b.add(filepath.Join(dir, "commondir"), commondir, false)
	}
}

// repositoriesIn finds the folders among paths that git would take for a repository, bare ones too.
func (b *Baseline) repositoriesIn(paths []string) []string {
	var dirs []string
	for _, path := range paths {
		if path != "HEAD" && !strings.HasSuffix(path, "/HEAD") {
			continue
		}
		dir, tree := filepath.Join(b.Root, filepath.Dir(path)), hostfs.Tree{}
		if gitdir.HasHead(dir) && (tree.Exists(dir+"/commondir") || tree.Exists(dir+"/objects") && tree.Exists(dir+"/refs")) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// checkSubmodules follows each index's links to other repositories, which `git status` enters.
func (g *Guard) checkSubmodules(ctx context.Context) error {
	if g.indexes == nil {
		g.indexes = map[string]hostfs.Stamp{}
	}
	var errs []error
	for i := 0; i < len(g.WorkTrees); i++ { // The list grows.
		tree := g.WorkTrees[i]
		if tree.Root != g.Root {
			errs = append(errs, g.checkWorkTree(tree.Root))
			tree = g.WorkTrees[i]
		}
		index := filepath.Join(tree.Dir, "index")
		now := hostfs.StampOf(index)
		if tree.Dir == "" || now == g.indexes[index] || tree.Common != "" && now.Before(g.Start) {
			continue
		}
		if g.indexes[index] = now; g.AddsNoLink != nil && g.AddsNoLink(index, now) {
			continue
		}
		roots, _ := g.Git.Repo(tree).Submodules(ctx) // What git cannot read, it does not follow.
		for _, root := range roots {
			g.addWorkTree(root)
		}
	}
	return errors.Join(errs...)
}

func (g *Guard) addWorkTree(root string) {
	if root != g.Root && !slices.ContainsFunc(g.WorkTrees, func(known gitdir.Layout) bool { return known.Root == root }) {
		g.WorkTrees = append(g.WorkTrees, gitdir.Layout{Root: root})
	}
}

// holdMisplaced takes each new .git whose repository has its work tree elsewhere, where nothing has been checked.
func (g *Guard) holdMisplaced(ctx context.Context) error {
	var errs []error
	for _, tree := range g.WorkTrees {
		entry := filepath.Join(tree.Root, ".git")
		if content := read(entry); tree.Common == "" && tree.Dir != "" && content.Mode != absent &&
			g.Git.NamesAnotherRoot(ctx, tree.Dir, tree.Root) && !g.Quarantine.released(entry, content, g.Start) {
			errs = append(errs, g.hold(entry, pointer, "its repository names another folder as its work tree"))
		}
	}
	return errors.Join(errs...)
}

// checkWorkTree guards the repository that a nested .git entry leads to.
func (g *Guard) checkWorkTree(root string) error {
	entry := filepath.Join(root, ".git")
	content := read(entry)
	if known := g.entry(entry); content.Mode == absent || !g.exists(root) || content.isText() && len(content.Data) == 0 ||
		known != nil && known.Class == pointer && known.Good.Mode != absent {
		return nil
	}
	dir, err := gitdir.DirOf(root)
	if err != nil || g.top(dir) == "" {
		if g.Quarantine.released(entry, content, g.Start) {
			return nil
		}
		return g.hold(entry, pointer, "it leads git to a repository outside the project")
	}
	g.addRepository(dir, false)
	for i, tree := range g.WorkTrees {
		if tree.Root == root {
			g.WorkTrees[i].Dir = dir
		}
	}
	return nil
}
