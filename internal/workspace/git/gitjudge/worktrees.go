package gitjudge

import (
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// This file judges what `git submodule`, `git worktree` and `git sparse-checkout` write.

// namesOwnWorkTree passes core.worktree if it leads git nowhere new, or gives a submodule a folder of the project.
func (e edit) namesOwnWorkTree() bool {
	if slices.Contains(e.now, "") || !all(e.was, e.isInProject) || !all(e.now, e.isInProject) {
		return false
	}

	hadNoWorkTree := e.Root == ""
	if hadNoWorkTree {
		return e.isRemoval() || e.Standing != InUse || e.IsSubmodule
	}

	// Both paths are absolute, so Rel cannot fail.
	relativeRoot, _ := filepath.Rel(e.Dir, e.Root)
	return all(e.now, func(value string) bool { return value == e.Root || value == relativeRoot })
}

// isInProject takes a value of core.worktree.
func (r Rewrite) isInProject(workTree string) bool {
	return hostfs.Within(r.Tree.Canonical(gitdir.Absolute(r.Dir, workTree)), r.Project)
}

// keepsIndexShape refuses to make an index sparse. Git would then find links to other repositories in trees, where
// they cannot be marked to keep `git status` out of them.
func (e edit) keepsIndexShape() bool {
	if e.Sparse || e.Standing == Stranger {
		return e.passes(matching(boolean))
	}
	return e.passes(matching("false"))
}

// isWantedByTheUser passes relative paths for worktrees only if the user asks for them, because a git before 2.48
// dies on that extension.
func (e edit) isWantedByTheUser() bool {
	return e.Launch.Get("worktree.userelativepaths") == "true" && e.passes(onlyTo("true"))
}

// isHarmlessSubmoduleURL passes setting a submodule up and taking it down, but no other URL for one that is set up.
func (e edit) isHarmlessSubmoduleURL() bool {
	if e.isRemoval() {
		return true
	}

	for _, earlier := range [][]string{e.was, e.Launch.Values(e.key)} {
		if len(earlier) > 0 && !slices.Equal(earlier, e.now) {
			return false
		}
	}
	return e.leadsToNoBox()
}

// isPartOfSubmoduleInit passes what `git submodule init` writes beside the URL, and `deinit` removes with it.
func (e edit) isPartOfSubmoduleInit() bool {
	urlKey := "submodule." + e.subsection + ".url"
	switch {
	case e.isRemoval():
		return e.Now.Get(urlKey) == ""
	case len(e.was) > 0:
		return false
	case e.name == "active":
		return e.passes(keeping("true"))
	}

	// The only other value that submodule.<name>.update can have is a command.
	isNewSubmodule := e.Launch.Get(urlKey) == ""
	return isNewSubmodule && e.passes(matching(`checkout|rebase|merge|none`))
}
