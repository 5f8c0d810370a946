// Package gitjudge decides which changes to a repository's config a box may make without the user's review.
//
// It defends the boundary between a box and the user's own git, which runs on the host and does what the config says.
// A change passes only if harmless.go lists its setting and the check there accepts it.
//
// The package starts no program and writes nothing. It learns of the disk only through the fields of a Rewrite.
package gitjudge

import (
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Standing says whose repository a config belongs to, and so how much a box may set in it.
type Standing int

// These are the standings, from the strictest.
const (
	// InUse is a repository that was there at the launch.
	InUse Standing = iota
	// Cloning is a repository that the box is making inside .git, for a submodule or a worktree.
	Cloning
	// Stranger is a repository that lies in the work tree, and was not known at the launch.
	Stranger
)

// Rewrite is a box's change to one of a repository's config files, with all that is needed to judge it.
// Its paths are canonical.
type Rewrite struct {
	// Was is the file as the host has it.
	Was gitconfig.Config
	// Now is the file as the box has written it.
	Now gitconfig.Config
	// PerWorktree says that the file is config.worktree.
	PerWorktree bool

	Standing Standing
	// Dir is the repository's git folder.
	Dir string
	// Root is the repository's work tree at the launch, if that is in the project.
	Root string
	// HasIndex says that the repository already has an index.
	HasIndex bool
	// IsSubmodule says that the repository is a submodule's.
	IsSubmodule bool

	// Project is the work tree that the box can write.
	Project string
	// Private lists boxenv's own folders, in one of which lies the box's home.
	Private []string
	// Sparse says that the project has a sparse index.
	Sparse bool

	// Launch has all the settings that were in effect at the launch, those of the user's own files included.
	Launch gitconfig.Config
	// LaunchRefs are the repository's refs at the launch.
	LaunchRefs gitfacts.Refs
	// Added names the remotes that boxes have added, and that the user has not approved.
	Added []string

	// Approved reports a route that the project had at its first run, or that the user has approved since.
	Approved func(gitconfig.Route) bool
	// IsGone reports that the repository certainly has no ref of this name now.
	IsGone func(ref string) bool
	// Tree is where the links on a path are followed. Its zero value is the host's file system.
	Tree hostfs.Tree
}

// NewStranger returns the Rewrite by which an unknown repository at dir has got all of its settings at once.
// Whoever made that repository chose its remotes anyway, so they count as approved.
func NewStranger(settings gitconfig.Config, project, dir string) Rewrite {
	return Rewrite{
		Now:      settings,
		Standing: Stranger,
		Project:  project,
		Dir:      dir,
		Approved: func(gitconfig.Route) bool { return true },
		IsGone:   func(string) bool { return false },
	}
}

// maxEdits bounds the time that one write can take to judge. If more settings than this have changed, none passes.
const maxEdits = 2000

// Unsafe returns the keys whose change must not reach the host without a review, sorted.
func (r Rewrite) Unsafe() []string {
	var unsafe []string
	for {
		changed := r.Now.Differing(r.Was)
		if len(changed) > maxEdits {
			return changed
		}

		refused := slices.DeleteFunc(changed, r.isHarmless)
		if len(refused) == 0 {
			slices.Sort(unsafe)
			return unsafe
		}
		unsafe = append(unsafe, refused...)

		// A change may have passed on the strength of one that is now refused. So the refused ones are taken back,
		// and the rest is judged again.
		r.Now = slices.Concat(r.Now.Without(refused), r.Was.Only(refused))
	}
}

// Reorders reports that settings which keep their values have changed places. Their order decides which of them wins
// against an included file, and in which order helpers and hooks run.
func (r Rewrite) Reorders() bool {
	changed := r.Now.Differing(r.Was)
	return !slices.Equal(r.Was.Without(changed), r.Now.Without(changed))
}

// sharedSections have settings that are judged together with others. Those have to be in the one file that all
// worktrees read.
var sharedSections = []string{"remote", "branch", "submodule", "extensions"}

// isHarmless judges the change of one setting.
func (r Rewrite) isHarmless(key string) bool {
	section, subsection, name := gitconfig.SplitKey(key)
	e := edit{Rewrite: r, key: key, subsection: subsection, name: name, was: r.Was.Values(key), now: r.Now.Values(key)}
	listed := listedName(key)

	if r.Standing == Stranger && slices.Contains(harmlessInAStranger, listed) {
		return true
	}
	// Git dies on most settings that have no value, and never writes one.
	if slices.ContainsFunc(r.Now, func(s gitconfig.Setting) bool { return s.Key == key && s.Bare }) {
		return false
	}
	if r.PerWorktree {
		return !slices.Contains(sharedSections, section) && e.passes(harmless[listed])
	}
	if r.Standing != InUse && e.passes(harmlessInAClone[listed]) {
		return true
	}
	if section == "branch" && subsection != "" && e.followsItsBranch() {
		return true
	}
	return e.passes(harmless[listed])
}
