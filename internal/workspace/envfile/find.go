package envfile

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// maxFolders bounds how many folders a launch lists in search of env files.
const maxFolders = 10_000

// Area is where env files are searched for: all of a work tree but its ignored folders.
type Area struct {
	Tree hostfs.Tree
	Root string
	Git  gitfacts.Facts
	// Rebuilt lists patterns for the names of folders such as node_modules, which a build makes again. Those count as
	// ignored unless git tracks them.
	Rebuilt []string
}

// Find returns the untracked env files, and some that are tracked.
//
// Git has named nearly all of them already, so Find lists only the root and the folders whose files git has not named.
// whole is false if those folders were too many.
func (a Area) Find() (paths []string, whole bool) {
	for _, entry := range a.Tree.List(a.Root) {
		if IsNamed(entry.Name()) {
			paths = append(paths, filepath.Join(a.Root, entry.Name()))
		}
	}
	paths = append(paths, a.namedByGit()...)

	deeper, whole := a.search(a.unlistedByGit())
	paths = append(paths, deeper...)

	slices.Sort(paths)
	return slices.Compact(paths), whole
}

// namedByGit returns the env files that git has reported as ignored or untracked.
func (a Area) namedByGit() []string {
	var paths []string
	for _, facts := range a.Git.All() {
		for _, name := range facts.Ignored {
			if IsNamed(name) {
				paths = append(paths, filepath.Join(facts.Layout.Root, name))
			}
		}
		for _, change := range facts.Changes {
			if change.Kind == gitfacts.Untracked && !isFolder(change) && IsNamed(change.Path) {
				paths = append(paths, filepath.Join(facts.Layout.Root, change.Path))
			}
		}
	}
	return paths
}

// unlistedByGit returns the folders whose files git has not named. Those are the folders of which it tracks nothing,
// and the work trees that it could not inspect in full.
func (a Area) unlistedByGit() []string {
	var dirs []string
	if !a.Git.Complete {
		dirs = append(dirs, a.Root)
	}
	for _, facts := range a.Git.All() {
		for _, change := range facts.Changes {
			if isFolder(change) {
				dirs = append(dirs, filepath.Join(facts.Layout.Root, change.Path))
			}
		}
		for _, nested := range facts.Nested {
			if !nested.Complete {
				dirs = append(dirs, nested.Layout.Root)
			}
		}
	}
	return dirs
}

func isFolder(change gitfacts.Change) bool { return strings.HasSuffix(change.Path, "/") }

// search returns the env files under dirs. It lists the highest folders first, and stops after maxFolders.
func (a Area) search(dirs []string) (paths []string, whole bool) {
	if len(dirs) == 0 {
		return nil, true
	}

	ignored := a.IgnoredPaths()
	listed := 0
	for len(dirs) > 0 {
		dir := dirs[0]
		dirs = dirs[1:]
		if a.Excludes(dir, ignored) {
			continue
		}
		if listed == maxFolders {
			return paths, false
		}
		listed++

		for _, entry := range a.Tree.List(dir) {
			if entry.IsDir() {
				dirs = append(dirs, filepath.Join(dir, entry.Name()))
			} else if IsNamed(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths, true
}

// Tracked reports whether git tracks the file at a path, and whether the file is known to be as git has it.
func (a Area) Tracked(path string) (tracked, unchanged bool) {
	for _, facts := range a.Git.All() {
		name, inside := strings.CutPrefix(path, facts.Layout.Root+"/")
		if inside && facts.Tracks(name) {
			return true, facts.Complete && !facts.Differs(name)
		}
	}
	return false, false
}

// IgnoredPaths returns the set of the files and folders that git ignores, without the roots of work trees.
func (a Area) IgnoredPaths() map[string]bool {
	ignored := map[string]bool{}
	for _, facts := range a.Git.All() {
		for _, name := range facts.Ignored {
			ignored[filepath.Join(facts.Layout.Root, name)] = true
		}
	}
	// A linked worktree is often kept in a folder that the project ignores, but its env files still count.
	for _, facts := range a.Git.All() {
		delete(ignored, facts.Layout.Root)
	}
	return ignored
}

// Excludes reports whether a folder is left out of the area, given what IgnoredPaths has returned.
func (a Area) Excludes(dir string, ignored map[string]bool) bool {
	if ignored[dir] || a.IsGitFolder(dir) {
		return true
	}
	if dir == a.Root || !a.IsRebuilt(dir) {
		return false
	}
	tracked, _ := a.Tracked(dir)
	return !tracked
}

// IsGitFolder reports one of git's own folders.
func (a Area) IsGitFolder(dir string) bool {
	return filepath.Base(dir) == ".git" || dir == a.Git.Layout.Common
}

// IsRebuilt reports a folder that a build or an install makes again, such as node_modules.
func (a Area) IsRebuilt(dir string) bool { return text.Matches(a.Rebuilt, filepath.Base(dir)) }

// Roots returns the work tree and those that are nested in it, which may lie in ignored folders.
func (a Area) Roots() []string {
	roots := []string{a.Root}
	for _, facts := range a.Git.All() {
		if facts.Layout.Root != a.Root {
			roots = append(roots, facts.Layout.Root)
		}
	}
	return roots
}
