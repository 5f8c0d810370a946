package envfile

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// MaxFolders bounds how many folders are listed for a launch, and how many a run watches.
const MaxFolders = 10_000

// Area is where settings files are looked for: all of a work tree but its ignored folders.
type Area struct {
	Tree    hostfs.Tree
	Root    string
	Git     gitfacts.Facts
	Rebuilt []string // patterns for the names of folders such as node_modules, which count as ignored unless git tracks them
}

// Find returns the untracked settings files, and some that are tracked. git has named nearly all of them already,
// so only the root and the folders of which git tracks nothing are listed. whole is false if those were too many.
func (a Area) Find() (paths []string, whole bool) {
	var unlisted []string
	if !a.Git.Complete {
		unlisted = append(unlisted, a.Root)
	}
	for _, entry := range a.Tree.List(a.Root) {
		if IsNamed(entry.Name()) {
			paths = append(paths, filepath.Join(a.Root, entry.Name()))
		}
	}
	for _, facts := range a.Git.All() {
		for _, path := range facts.Ignored {
			if IsNamed(path) {
				paths = append(paths, filepath.Join(facts.Layout.Root, path))
			}
		}
		for _, change := range facts.Changes {
			if path := filepath.Join(facts.Layout.Root, change.Path); strings.HasSuffix(change.Path, "/") {
				unlisted = append(unlisted, path)
			} else if change.Kind == gitfacts.Untracked && IsNamed(path) {
				paths = append(paths, path)
			}
		}
		for _, nested := range facts.Nested {
			if !nested.Complete {
				unlisted = append(unlisted, nested.Layout.Root)
			}
		}
	}
	left := MaxFolders
	if len(unlisted) > 0 {
		paths = append(paths, a.walk(unlisted, a.closed(), func(string) bool { left--; return left >= 0 })...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), left >= 0
}

// Tracked reports whether git tracks the file at a path, and whether the file is known to be as git has it.
func (a Area) Tracked(path string) (tracked, unchanged bool) {
	for _, facts := range a.Git.All() {
		if name, inside := strings.CutPrefix(path, facts.Layout.Root+"/"); inside && facts.Tracks(name) {
			return true, facts.Complete && !facts.Differs(name)
		}
	}
	return false, false
}

// closed returns a test for the folders to stay out of.
func (a Area) closed() func(dir string) bool {
	ignored := map[string]bool{}
	for _, facts := range a.Git.All() {
		for _, path := range facts.Ignored {
			ignored[filepath.Join(facts.Layout.Root, path)] = true
		}
	}
	for _, facts := range a.Git.All() { // A worktree may lie in an ignored folder.
		delete(ignored, facts.Layout.Root)
	}
	return func(dir string) bool {
		name := filepath.Base(dir)
		if ignored[dir] || name == ".git" || dir == a.Git.Layout.Common {
			return true
		}
		if dir == a.Root || !text.Matches(a.Rebuilt, name) {
			return false
		}
		tracked, _ := a.Tracked(dir)
		return !tracked
	}
}

// walk returns the settings files under dirs. It takes the highest folders first, and lists each if enter lets it.
func (a Area) walk(dirs []string, closed, enter func(dir string) bool) (paths []string) {
	for ; len(dirs) > 0; dirs = dirs[1:] {
		if closed(dirs[0]) || !enter(dirs[0]) {
			continue
		}
		for _, entry := range a.Tree.List(dirs[0]) {
			if entry.IsDir() {
				dirs = append(dirs, filepath.Join(dirs[0], entry.Name()))
			} else if IsNamed(entry.Name()) {
				paths = append(paths, filepath.Join(dirs[0], entry.Name()))
			}
		}
	}
	return paths
}
