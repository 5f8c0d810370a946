package gitconfig

import (
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// defaultRemote is the one that git uses when nothing names another, unless there is only one.
const DefaultRemote = "origin"

// LeadsToABox reports a path in one of places, or one whose way a box can change.
func LeadsToABox(tree hostfs.Tree, root, path string, places []string) bool {
	if filepath.Clean(path) != strings.TrimSuffix(path, "/") || strings.Contains(path, "%") {
		return true
	}
	host := tree.Snapshot()
	for dir := gitdir.Absolute(root, path); dir != "/"; dir = filepath.Dir(dir) {
		if hostfs.WithinAny(host.Canonical(dir), places) {
			return true
		}
	}
	return false
}

// OfBranch returns a branch's settings, with its name taken out of their keys.
func (c Config) OfBranch(branch string) (own Config) {
	for _, setting := range c {
		if section, subsection, name := SplitKey(setting.Key); section == "branch" && subsection == branch {
			setting.Key = name
			own = append(own, setting)
		}
	}
	return own
}
