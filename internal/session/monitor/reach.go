package monitor

import (
	"slices"

	"boxenv/internal/base/notify"
	"boxenv/internal/workspace/envfile"
)

// reachIn returns a function that says how closely to watch a folder during a run. The area itself is watched whole.
// Its ignored folders are watched while there are watches to spare, and those that a build makes again only at the top.
func reachIn(a envfile.Area) func(dir string, parent notify.Reach) notify.Reach {
	ignored := a.IgnoredPaths()
	roots := a.Roots()
	return func(dir string, parent notify.Reach) notify.Reach {
		switch {
		case slices.Contains(roots, dir):
			return notify.Whole
		case parent == notify.Whole && !a.Excludes(dir, ignored):
			return notify.Whole
		case parent == notify.Top, a.IsGitFolder(dir):
			return notify.Skip
		case a.IsRebuilt(dir):
			return notify.Top
		}
		return notify.Spare
	}
}
