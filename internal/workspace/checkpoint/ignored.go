package checkpoint

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// The budget for ignored data that Coverage does not include by name.
const (
	BudgetBytes = 512 << 20
	BudgetFiles = 10_000
)

// Coverage says which ignored paths a checkpoint holds, besides those that fit the budget.
type Coverage struct {
	Include, Exclude []string // relative to the root
	Rebuilt          []string // patterns for the names of what a tool makes again
	// Plain is for a folder that is no work tree. All of it then counts as ignored.
	Plain bool
}

func (c Coverage) equal(other Coverage) bool {
	return slices.Equal(c.Include, other.Include) && slices.Equal(c.Exclude, other.Exclude) && slices.Equal(c.Rebuilt, other.Rebuilt)
}

// spares reports a path that is left out on purpose. Inside ignored data, a plain word such as "target" may mean anything.
func (c Coverage) spares(path string, inside bool) bool {
	name := filepath.Base(path)
	return slices.Contains(c.Exclude, path) || (!inside || strings.ContainsAny(name, "._-")) && text.Matches(c.Rebuilt, name)
}

// Size is how much lies at a path. Counting stops just past the budget's number of files.
type Size struct {
	Bytes int64
	Files int
}

func (s Size) fits() bool { return s.Bytes <= BudgetBytes && s.Files <= BudgetFiles }

func (s Size) plus(other Size) Size { return Size{s.Bytes + other.Bytes, s.Files + other.Files} }

// Left is a folder or a large file that a checkpoint leaves out.
type Left struct {
	Path  string
	Stamp hostfs.Stamp
	Size  Size // zero if it is left out on purpose
}

// measure counts what a checkpoint would hold of an ignored path. What cannot be read never fits.
func (sc *scanner) measure(path string) (size Size) {
	top := filepath.Join(sc.top, path)
	_ = filepath.WalkDir(top, func(at string, entry fs.DirEntry, err error) error {
		inside := path + at[len(top):]
		if err != nil && (hostfs.Tree{}).Exists(at) || size.Files > BudgetFiles {
			size.Files = BudgetFiles + 1
			return fs.SkipAll
		}
		if err != nil || at != top && entry.IsDir() && (sc.spares(inside, true) || slices.Contains(sc.trees, inside)) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			size.Bytes += info.Size()
		}
		size.Files++
		return nil
	})
	return size
}

// choose spends the budget on the ignored paths, smallest first.
func (sc *scanner) choose() {
	for path := range sc.ignored {
		if covered, _ := sc.included(path); !covered && !sc.spares(path, false) && !slices.Contains(sc.trees, path) {
			sc.sizes[path] = sc.measure(path)
		}
	}
	for _, path := range slices.SortedFunc(maps.Keys(sc.sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sc.sizes[a].Bytes, sc.sizes[b].Bytes), cmp.Compare(a, b))
	}) {
		sc.afford(path)
	}
}

// afford reports whether the budget covers an ignored path. It decides once.
func (sc *scanner) afford(path string) bool {
	if _, decided := sc.afforded[path]; !decided {
		if _, measured := sc.sizes[path]; !measured {
			sc.sizes[path] = sc.measure(path)
		}
		if sc.afforded[path] = sc.spent.plus(sc.sizes[path]).fits() && (!sc.narrow || sc.sizes[path].Files == 1); sc.afforded[path] {
			sc.spent = sc.spent.plus(sc.sizes[path])
		}
	}
	return sc.afforded[path]
}

// WouldLeaveOut returns the ignored folders, and the ignored files that are too large, which a checkpoint would not hold.
func (s Store) WouldLeaveOut(facts gitfacts.Facts, coverage Coverage) (paths []string) {
	sc := s.newScanner(facts, coverage, nil)
	sc.choose()
	for _, path := range slices.Sorted(maps.Keys(sc.ignored)) {
		found, err := hostfs.Tree{}.Resolve(filepath.Join(s.Root, path))
		_, measured := sc.sizes[path]
		if covered, _ := sc.included(path); err != nil || covered || sc.afforded[path] || slices.Contains(sc.trees, path) {
			continue
		}
		if found.Info.IsDir() {
			paths = append(paths, path+"/")
		} else if measured {
			paths = append(paths, path)
		}
	}
	return paths
}

// TooLarge returns the ignored paths that did not fit the budget.
func (c *Checkpoint) TooLarge() []Left {
	return slices.DeleteFunc(slices.Clone(c.Left), func(l Left) bool { return l.Size == Size{} })
}

// remeasure returns the present size of something that was too large. It counts a crowded folder only if its top has changed.
func (s Store) remeasure(c *Checkpoint, l Left) Size {
	if l.Size.Files > 200 && hostfs.StampOf(filepath.Join(s.Root, l.Path)) == l.Stamp {
		return l.Size
	}
	return s.newScanner(gitfacts.Facts{}, c.coverage(), nil).measure(l.Path)
}

// Lost returns what was too large for c, and has since been deleted, in whole or in part.
func (s Store) Lost(c *Checkpoint, moves []Move) (paths []string) {
	for _, l := range c.TooLarge() {
		now := s.remeasure(c, l)
		if now.Files <= BudgetFiles && (now.Files < l.Size.Files || now.Bytes < l.Size.Bytes) &&
			!slices.ContainsFunc(moves, func(m Move) bool { return m.Was == l.Path }) {
			paths = append(paths, l.Path)
		}
	}
	return paths
}

// pathSet answers for a path and the folders above it, in a time that does not grow with the set.
type pathSet map[string]bool

func setOf(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

func (set pathSet) holds(path string) bool {
	for len(set) > 0 && path != "." && path != "/" && !set[path] {
		path = filepath.Dir(path)
	}
	return set[path] || set["."]
}
