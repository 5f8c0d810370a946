// Package gitrules says which folders git's filter serves to a box, and what becomes of a write to each path in them.
// It changes nothing itself. Package gitfs enforces what it says.
//
// These rules keep a box from planting something that the host's git would run. They are an allowlist: a name in a git
// folder that is not listed here never reaches the host without a review.
package gitrules

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// Rules is what the filter of one work tree knows from the launch. All paths in it are canonical.
type Rules struct {
	// Project says where the work tree and its git folders are.
	Project gitdir.Layout
	// Served lists the folders that a box sees through the filter.
	Served []string
	// Wide lists the paths for whose sake the whole work tree has to be served, which is slow.
	Wide []string

	// Repositories lists the git folders that existed at the launch, with those of worktrees and submodules.
	Repositories []string
	// WorkTrees lists the project's work tree and those that are nested in it.
	WorkTrees []gitdir.Layout
	// Formats gives the format of each work tree's index, by its git folder.
	Formats map[string]gitindex.IndexFormat
	// Links lists the submodules whose .git is out of a box's reach, by the git folder whose index links to them.
	Links map[string][]string
	// Empty lists the folders of the submodules that are not checked out.
	Empty []string
	// Launches gives each work tree's config and refs, by its git folder and by its common folder.
	Launches map[string]Launch

	// Programs lists the hooks and their folders, the scripts that git runs, and the configs that it includes.
	Programs []string
	// Fixed lists the paths that a box can read, but not change.
	Fixed []string

	// The remaining fields are left to the caller of New.

	// Hidden lists the paths that a box can neither read nor change.
	Hidden []string
	// ViewOfHidden returns what a box sees in the place of a hidden file. If it is nil, such files appear empty.
	ViewOfHidden func(path string) []byte
	// Private lists boxenv's own folders, to which no setting may lead git.
	Private []string
	// Trusts reports whether a program of the work tree may have some content, because no box has made that content.
	// name starts at the work tree's root.
	Trusts func(ctx context.Context, name string, content []byte) bool
	// Known is the record of the remotes that the user has approved.
	Known gitconfig.Known
}

// Launch is what a repository had when the box was launched.
type Launch struct {
	// Config is every setting that was in effect, those from the user's own files included.
	Config gitconfig.Config
	Refs   gitfacts.Refs
}

// LaunchOf returns what the repository at dir had at the launch. One that was not checked out then had only the
// settings from the user's own files.
func (r Rules) LaunchOf(dir string) Launch {
	if launch, ok := r.Launches[dir]; ok {
		return launch
	}
	all := slices.Clone(r.Launches[r.Project.Common].Config)
	usersOwn := slices.DeleteFunc(all, func(s gitconfig.Setting) bool { return s.Local })
	return Launch{Config: usersOwn}
}

// FilteredControls returns the git folders and programs that are served. Every change to one of them is either the
// host's own or has passed the filter, so the guard need not watch them.
func (r Rules) FilteredControls() []string {
	var filtered []string
	for _, path := range slices.Concat(r.Repositories, r.Programs) {
		if hostfs.WithinAny(path, r.Served) {
			filtered = append(filtered, path)
		}
	}
	return filtered
}

// Sparse reports whether the project's index is sparse. Such an index names whole trees, in which a box could hide a
// link to a repository of its own. So no new .git may then appear anywhere in the work tree.
func (r Rules) Sparse() bool { return r.Formats[r.Project.Dir].Sparse }

// RepositoryOf returns the innermost of the launch's git folders that contains path, or "" if none does.
func (r Rules) RepositoryOf(path string) string {
	found := ""
	for _, dir := range r.Repositories {
		if len(dir) > len(found) && hostfs.Within(path, dir) {
			found = dir
		}
	}
	return found
}

// RootOf returns the work tree that a git folder had at the launch, or "" if it had none in the project.
func (r Rules) RootOf(repository string) string {
	for _, tree := range r.WorkTrees {
		if tree.Dir == repository {
			return tree.Root
		}
	}
	return ""
}

// IsSubmodule reports whether dir is a place where the project's repository keeps the git folder of a submodule.
func (r Rules) IsSubmodule(dir string) bool {
	below, ok := strings.CutPrefix(dir, r.Project.Common+"/")
	if !ok {
		return false
	}
	parts := strings.Split(below, "/")
	if parts[0] == "worktrees" && len(parts) > 2 {
		// Each linked worktree keeps submodules of its own, under worktrees/NAME.
		parts = parts[2:]
	}
	return len(parts) > 1 && parts[0] == "modules"
}

// IsWorktree reports whether a git folder is that of a linked worktree.
func IsWorktree(repository string) bool {
	return filepath.Base(filepath.Dir(repository)) == "worktrees"
}

// MustStay reports whether a box is barred from removing what is at path. That goes for the programs and the essential
// files of a repository that is in use.
func (r Rules) MustStay(path string) bool {
	dir := r.RepositoryOf(path)
	isCheckedOut := dir != "" && r.RootOf(dir) != ""
	if dir != r.Project.Common && !isCheckedOut {
		return false
	}

	switch strings.TrimPrefix(path, dir+"/") {
	case "HEAD", "objects", "refs":
		// Without one of these, git would pass over the repository and search for another.
		return true
	case "config", "objects/info/alternates":
		return true
	}
	return r.Classify(path) == Program
}
