package guard

import (
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// disk is the host's file system.
var disk hostfs.Tree

// isRealFolder reports whether dir is a folder with no link on the way to it.
func isRealFolder(dir string) bool {
	resolved, err := disk.Resolve(dir)
	return err == nil && len(resolved.Links) == 0 && resolved.Info.IsDir()
}

// isGone reports whether nothing is at path, not even a link.
func isGone(path string) bool { return hostfs.StampOf(path) == hostfs.Stamp{} }

// resolveFolder resolves the links in all of a path but its last name.
func resolveFolder(path string) string {
	return filepath.Join(disk.Canonical(filepath.Dir(path)), filepath.Base(path))
}

// workTrees is a work tree's root, followed by the roots of the linked worktrees that lie inside it.
type workTrees []string

func workTreesIn(root string, layout gitdir.Layout) workTrees {
	roots := workTrees{root}
	if layout.Common == "" {
		return roots
	}
	for _, tree := range layout.Worktrees() {
		if tree.Root != root && hostfs.Within(tree.Root, root) {
			roots = append(roots, tree.Root)
		}
	}
	return roots
}

// name returns the name that a file has in git: its path from the innermost work tree that contains it. A path outside
// them all is returned as it is.
func (roots workTrees) name(path string) string {
	name := path
	for _, root := range roots {
		inside, ok := strings.CutPrefix(path, root+"/")
		if ok && len(inside) < len(name) {
			name = inside
		}
	}
	return name
}
