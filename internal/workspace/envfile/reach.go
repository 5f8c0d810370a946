package envfile

import (
	"slices"

	"boxenv/internal/base/notify"
)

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

// Reach returns a function that says how closely to watch a folder during a run. The area itself is watched whole. Its
// ignored folders are watched while there are watches to spare, and those that a build makes again only at the top.
func (a Area) Reach() func(dir string, parent notify.Reach) notify.Reach {
	ignored := a.ignoredPaths()
	roots := a.Roots()
	return func(dir string, parent notify.Reach) notify.Reach {
		switch {
		case slices.Contains(roots, dir):
			return notify.Whole
		case parent == notify.Whole && !a.excludes(dir, ignored):
			return notify.Whole
		case parent == notify.Top, a.isGitFolder(dir):
			return notify.Skip
		case a.isRebuilt(dir):
			return notify.Top
		}
		return notify.Spare
	}
}
