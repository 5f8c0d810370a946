package project

import (
	"errors"
	"fmt"
	"path/filepath"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/project/gitdir"
)

// ErrNone reports a folder that belongs to no project.
var ErrNone = errors.New("this folder is in no git repository and no enrolled project")

// At returns the project whose root is, or once was, exactly root.
// If only its record cannot be read, the error is [ErrRecord], and the project comes with it.
func At(dirs Dirs, root string) (Project, error) {
	layout, err := gitdir.Open(root)
	if err != nil && !errors.Is(err, gitdir.ErrNoRepository) {
		return Project{}, err
	}
	p := Project{Root: root, Git: layout, Dirs: dirs}
	err = p.loadRecord()
	return p, err
}

// Find returns the project of dir, a canonical path. That is the nearest enrolled folder at or above it, or else the
// nearest repository. So a submodule, or a repository that a box has made, stays under the policy of the project
// around it.
func Find(dirs Dirs, dir string) (Project, error) {
	// These describe the nearest repository, which may be one that cannot be opened.
	var nearest Project
	nearestErr := ErrNone

	for _, root := range possibleRoots(dirs, dir) {
		p, err := At(dirs, root)
		if err == nil && p.isEnrolled() {
			return p, p.checkPlace()
		}
		// This folder may be enrolled, so the search cannot go on: a project around it has other keys and rules.
		if errors.Is(err, ErrRecord) {
			return Project{}, err
		}

		isRepository := err != nil || p.hasGit()
		if isRepository && errors.Is(nearestErr, ErrNone) {
			nearest = p
			nearestErr = err
		}
	}

	if nearestErr != nil {
		return Project{}, nearestErr
	}
	if !nearest.Git.Owned() {
		return Project{}, fmt.Errorf(
			"%s/.git points to %s, which does not point back; if that is its repository, run `boxenv init`",
			nearest.Root, nearest.Git.Dir)
	}
	return nearest, nearest.checkPlace()
}

// ToEnrol returns the project that `init` in dir means: the nearest repository or enrolled folder, or else dir.
func ToEnrol(dirs Dirs, dir string) (Project, error) {
	for _, root := range possibleRoots(dirs, dir) {
		p, err := At(dirs, root)
		if errors.Is(err, store.ErrDamaged) && p.mayReplaceRecord() {
			return p, p.checkPlace()
		}
		if err != nil {
			return Project{}, err
		}

		if p.Record.Enrolled() && p.hasForeignGit() && !p.isInRecord() {
			return Project{}, fmt.Errorf(
				"%s/.git points to %s, which is enrolled for another folder; run `boxenv deinit` there first",
				root, p.Git.Dir)
		}
		if p.hasGit() || p.Record.Enrolled() {
			return p, p.checkPlace()
		}
	}

	p := Project{Root: dir, Dirs: dirs}
	return p, p.checkPlace()
}

// ToMove returns the project that `move` in dir means. A project that has been renamed is not enrolled under its new
// path, but it may have boxenv's block in its .envrc.
func ToMove(dirs Dirs, dir string) (Project, error) {
	p, err := Find(dirs, dir)
	if err == nil && p.Record.Enrolled() && envrcfile.HasBlock(p.Root) {
		return p, nil
	}

	for _, root := range possibleRoots(dirs, dir) {
		if !envrcfile.HasBlock(root) {
			continue
		}
		p, err := At(dirs, root)
		// A move that was cut short may have left only the record's lock, which counts as damage.
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return p, err
		}
		return p, p.checkPlace()
	}
	return ToEnrol(dirs, dir)
}

// possibleRoots lists dir and the folders above it, nearest first. It stops short of any that contains the user's
// home, as / always does.
func possibleRoots(dirs Dirs, dir string) []string {
	var roots []string
	for root := dir; !hostfs.Within(dirs.Home, root); root = filepath.Dir(root) {
		roots = append(roots, root)
	}
	return roots
}

func (p Project) hasGit() bool { return p.Git.Dir != "" }

// hasForeignGit reports whether .git leads to a repository that does not name this folder as a work tree.
// The user may have set that up, but so may a box that wants another project's keys.
func (p Project) hasForeignGit() bool { return p.hasGit() && !p.Git.Owned() }

// isEnrolled reports whether this work tree belongs to an enrolled project. With a foreign repository, that takes
// an `init` in this very folder.
func (p Project) isEnrolled() bool {
	if !p.Record.Enrolled() {
		return false
	}
	return !p.hasForeignGit() || p.isInRecord()
}

// mayReplaceRecord reports whether enrolling this folder may replace a damaged record. With a foreign repository
// that record may be another project's, unless the block in .envrc shows that this folder has been enrolled.
func (p Project) mayReplaceRecord() bool {
	return !p.hasForeignGit() || envrcfile.HasBlock(p.Root)
}

// CheckRunnable refuses a run in a project that is a repository's own folder, as a bare repository is.
//
// Such a folder has the identity of its worktrees, so Find returns it once one of them is enrolled. The git hooks that
// run there need that to find the keys. But it has no .git, so a run would take it for a project without git: the gate
// would not judge its commits, and git's filter would not keep the box from its hooks and its config.
func (p Project) CheckRunnable() error {
	if p.hasGit() || !gitdir.IsRepository(p.Root) {
		return nil
	}
	err := fmt.Errorf("%s is a git repository's own folder, where a box could write its hooks and config", p.Root)
	return ui.WithHint(err, "work in one of its worktrees; `git worktree list` shows them")
}

// checkPlace refuses a project whose boxes would see the user's home or boxenv's own folders.
func (p Project) checkPlace() error {
	for _, tree := range p.Trees() {
		if hostfs.Within(p.Dirs.Home, tree) {
			return fmt.Errorf("%s cannot be a project, because a box would see your whole home; use a folder inside it",
				tree)
		}
		for _, own := range p.Dirs.Own() {
			if hostfs.Within(own, tree) || hostfs.Within(tree, own) {
				return fmt.Errorf("%s cannot be a project, because it overlaps boxenv's own folders", tree)
			}
		}
	}
	return nil
}
