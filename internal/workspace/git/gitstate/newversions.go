package gitstate

import (
	"slices"

	"boxenv/internal/workspace/git/gitfacts"
)

// DetachedElsewhere returns the commits that other work trees have checked out without a branch.
func (s State) DetachedElsewhere() []string {
	return slices.DeleteFunc(slices.Clone(s.Elsewhere), func(head string) bool { return !gitfacts.IsHash(head) })
}
