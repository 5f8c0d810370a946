package hostfs

import (
	"path/filepath"
	"slices"
)

// Search finds programs on a PATH, but never by way of the folders that it was told to avoid.
// Like a Snapshot, it is for one short job, on one goroutine.
type Search struct {
	// Dirs lists the usable entries of PATH, as PATH spells them.
	Dirs []string

	tree  Tree
	avoid []string
}

// Search prepares to search path, which is a value of PATH. Relative entries are left out.
func (t Tree) Search(path string, avoid []string) Search {
	if t.entries == nil {
		t.entries = map[string]entry{}
	}

	search := Search{tree: t, avoid: avoid}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) || slices.Contains(search.Dirs, dir) {
			continue
		}
		resolved, ok := search.resolve(dir)
		if ok && resolved.Info.IsDir() {
			search.Dirs = append(search.Dirs, dir)
		}
	}
	return search
}

// Find returns the path of the first program called name.
func (s Search) Find(name string) (string, bool) {
	for _, dir := range s.Dirs {
		path := filepath.Join(dir, name)
		resolved, ok := s.resolve(path)
		if !ok {
			continue
		}
		mode := resolved.Info.Mode()
		if mode.IsRegular() && mode&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}

// resolve follows a path, and reports whether it exists and touches no folder that is to be avoided.
func (s Search) resolve(path string) (Resolved, bool) {
	resolved, err := s.tree.Resolve(path)
	return resolved, err == nil && !resolved.Touches(s.avoid)
}
