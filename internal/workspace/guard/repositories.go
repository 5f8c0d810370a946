package guard

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// This file finds the repositories in a work tree and guards their controls. The user's own `git status` enters every
// repository that an index links to, and git run in a subfolder uses the nearest one, so each of them can run code.

// trustRepository guards the controls in a git folder at the launch, and trusts them as they are.
func (b *Baseline) trustRepository(dir string) {
	if !b.needsRepository(dir) {
		return
	}
	b.trust(dir, folder)
	b.trust(filepath.Join(dir, "config"), config)
	b.trust(filepath.Join(dir, "config.worktree"), config)
	b.trust(filepath.Join(dir, "hooks"), hooks)
	b.trust(filepath.Join(dir, "commondir"), pointer)
	b.trust(filepath.Join(dir, "gitdir"), pointer)
}

// addNewRepository guards the controls in a git folder that was not there at the launch. Nothing in it is trusted,
// whatever its age, since a box may have moved it there.
func (b *Baseline) addNewRepository(dir string) {
	if !b.needsRepository(dir) {
		return
	}
	b.addNew(dir, folder)
	b.addNew(filepath.Join(dir, "config"), config)
	b.addNew(filepath.Join(dir, "config.worktree"), config)
	b.addNew(filepath.Join(dir, "hooks"), hooks)
	b.addNew(filepath.Join(dir, "commondir"), commondir)
}

// needsRepository reports whether a box can write a git folder unchecked, and the folder has no entries yet.
func (b *Baseline) needsRepository(dir string) bool {
	if b.treeOf(dir) == "" || b.isFiltered(dir) {
		return false
	}
	return b.entry(filepath.Join(dir, "config")) == nil
}

// repositoriesAmong returns the folders that git would take for a repository, bare ones too. It finds them by the HEAD
// files among paths, which start at root.
func repositoriesAmong(root string, paths []string) []string {
	var dirs []string
	for _, path := range paths {
		if filepath.Base(path) != "HEAD" {
			continue
		}
		dir := filepath.Join(root, filepath.Dir(path))
		if gitdir.IsRepository(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (b *Baseline) hasWorkTree(root string) bool {
	return slices.ContainsFunc(b.WorkTrees, func(known gitdir.Layout) bool { return known.Root == root })
}

// addWorkTree has the next check see to the .git in a folder.
func (g *Guard) addWorkTree(root string) {
	if root != g.Root && !g.hasWorkTree(root) {
		g.WorkTrees = append(g.WorkTrees, gitdir.Layout{Root: root})
	}
}

// checkGainedRepository is for a folder that was no work tree at the launch. If it has gained a .git, the user and the
// next launch would run git in whatever that leads to. So the root becomes one of WorkTrees, whose index is followed
// and whose place is checked like those of any other new one.
func (g *Guard) checkGainedRepository() error {
	if !g.hasWorkTree(g.Root) {
		g.WorkTrees = append(g.WorkTrees, gitdir.Layout{Root: g.Root})
	}
	return g.checkWorkTree(g.Root)
}

// isNewWorkTree reports whether one of WorkTrees has appeared during the run.
func isNewWorkTree(tree gitdir.Layout) bool { return tree.Common == "" }

// checkSubmodules guards each repository that an index links to, and those that their indexes link to in turn.
func (g *Guard) checkSubmodules(ctx context.Context) error {
	var errs []error
	for i := 0; i < len(g.WorkTrees); i++ {
		if root := g.WorkTrees[i].Root; root != g.Root {
			errs = append(errs, g.checkWorkTree(root))
		}
		// The work tree is taken from the list again, since checkWorkTree may have just filled in its Dir.
		for _, root := range g.changedLinks(ctx, g.WorkTrees[i]) {
			g.addWorkTree(root)
		}
	}
	return errors.Join(errs...)
}

// changedLinks returns the folders that a work tree's index links to, unless it is known that none of them is new.
func (g *Guard) changedLinks(ctx context.Context, tree gitdir.Layout) []string {
	if tree.Dir == "" {
		return nil
	}
	index := filepath.Join(tree.Dir, "index")
	stamp := hostfs.StampOf(index)
	isAsAtLaunch := !isNewWorkTree(tree) && stamp.Before(g.Start)
	if isAsAtLaunch || stamp == g.indexes[index] {
		return nil
	}

	g.indexes[index] = stamp
	roots, _ := g.Git.Repo(tree).Submodules(ctx) // Git follows no link in an index that it cannot read.
	return roots
}

// checkWorkTree guards the repository that the .git in a folder leads to. If that lies outside the project, where the
// guard cannot check it, the .git is held.
func (g *Guard) checkWorkTree(root string) error {
	dotGit := filepath.Join(root, ".git")
	content := read(dotGit)
	isBeingWritten := content.isText() && len(content.Data) == 0
	if content.isAbsent() || isBeingWritten || !isRealFolder(root) {
		return nil
	}
	if e := g.entry(dotGit); e != nil && e.Class == pointer && !e.Good.isAbsent() {
		// This .git was there at the launch, and is checked as an entry.
		return nil
	}

	dir, err := gitdir.DirOf(root)
	if err != nil || g.treeOf(dir) == "" {
		if g.wasReleased(dotGit, content) {
			return nil
		}
		return g.hold(dotGit, pointer, "it leads git to a repository outside the project")
	}

	g.addNewRepository(dir)
	for i, tree := range g.WorkTrees {
		if tree.Root == root {
			g.WorkTrees[i].Dir = dir
		}
	}
	return nil
}

// holdMisplaced holds each new .git whose repository names another folder as its work tree. Git would follow that
// index's links from the other folder, where nothing has been checked.
func (g *Guard) holdMisplaced(ctx context.Context) error {
	var errs []error
	for _, tree := range g.WorkTrees {
		if !isNewWorkTree(tree) || tree.Dir == "" {
			continue
		}
		dotGit := filepath.Join(tree.Root, ".git")
		content := read(dotGit)
		if content.isAbsent() {
			continue
		}
		if g.Git.NamesAnotherRoot(ctx, tree.Dir, tree.Root) && !g.wasReleased(dotGit, content) {
			errs = append(errs, g.hold(dotGit, pointer, "its repository names another folder as its work tree"))
		}
	}
	return errors.Join(errs...)
}
