package hostfs

import (
	"path/filepath"
	"slices"
)

// Search finds programs on a PATH, but never in the folders it was told to avoid.
// Like a Snapshot, it is for one short job, on one goroutine.
type Search struct {
	Dirs []string // the usable entries of PATH, as it spells them

	tree  Tree
	avoid []string
}

// Search prepares to look in path, a value of PATH. Relative entries are left out.
func (t Tree) Search(path string, avoid []string) Search {
	if t.seen == nil {
		t.seen = map[string]entry{}
	}
	search := Search{tree: t, avoid: avoid}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) || slices.Contains(search.Dirs, dir) {
			continue
		}
		if resolved, err := t.Resolve(dir); err == nil && resolved.Info.IsDir() && !resolved.Touches(avoid) {
			search.Dirs = append(search.Dirs, dir)
		}
	}
	return search
}

// Find returns the first program called name.
func (s Search) Find(name string) (string, bool) {
	for _, dir := range s.Dirs {
		path := filepath.Join(dir, name)
		resolved, err := s.tree.Resolve(path)
		if err == nil && resolved.Info.Mode().IsRegular() && resolved.Info.Mode()&0o111 != 0 && !resolved.Touches(s.avoid) {
			return path, true
		}
	}
	return "", false
}
