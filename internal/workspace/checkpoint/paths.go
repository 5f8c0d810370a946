package checkpoint

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// pathSet is a set of paths that are relative to a work tree's root.
type pathSet map[string]bool

func setOf(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// hasAtOrAbove reports whether the set has path, or a folder above it. Its time does not grow with the set.
func (set pathSet) hasAtOrAbove(path string) bool {
	if len(set) == 0 {
		return false
	}
	for path != "." && path != "/" {
		if set[path] {
			return true
		}
		path = filepath.Dir(path)
	}
	return set[path] || set["."]
}

// addWithParents adds path and each folder above it, but not the root.
func (set pathSet) addWithParents(path string) {
	for path != "." && !set[path] {
		set[path] = true
		path = filepath.Dir(path)
	}
}

// byTreeOrder compares paths so that a folder's content comes right after the folder. In plain text order, "a.txt"
// would come between "a" and "a/b".
func byTreeOrder(a, b string) int {
	return cmp.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

func sortChanges(changes []Change) {
	slices.SortFunc(changes, func(a, b Change) int { return byTreeOrder(a.Path, b.Path) })
}

// relative returns an absolute path as seen from the work tree's root.
func (s Store) relative(path string) string {
	relative, _ := filepath.Rel(s.Root, path) // Rel fails only if one of the two is not absolute.
	return relative
}

// prefixOf returns what to put before a path of the repository at root to get the path in the work tree.
func (s Store) prefixOf(root string) string {
	relative := s.relative(root)
	if relative == "." {
		return ""
	}
	return relative + "/"
}

// absolute returns the whole path of something in the work tree.
func (s Store) absolute(path string) string { return filepath.Join(s.Root, path) }
