package guard

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/project/gitdir"
)

// MaxListed bounds what a launch spends on a folder whose paths git does not list.
const MaxListed = 50_000

// Listing is how far the guard looks in such a folder. It looks equally far before and after a run,
// so that nothing old can come into sight and pass for the box's.
type Listing struct {
	Depth  int
	Closed []string // patterns for the names of the folders that it stays out of
	Others []string // and the paths of those that have a guard of their own

	paths []string // as the launch found them
}

// List reads as many whole levels of a folder as fit within limit entries. It sets l's Depth.
func List(root string, l Listing, limit int) *Listing {
	l.Depth = math.MaxInt
	l.paths, l.Depth = l.walk(root, limit, func(string) {})
	return &l
}

// Whole reports that no level is left out.
func (l *Listing) Whole() bool { return l.Depth == math.MaxInt }

// Enters reports whether a folder is listed, given that the one above it is. Its path starts at the root.
func (l *Listing) Enters(dir string) bool {
	name := filepath.Base(dir)
	return strings.Count(dir, "/")+1 < l.Depth && name != ".git" && !text.Matches(l.Closed, name) &&
		!slices.Contains(l.Others, dir)
}

// Repositories returns the work trees and the bare repositories that the launch found, relative to root.
func (l *Listing) Repositories(root string) (workTrees, bare []string) {
	for _, path := range l.paths {
		if filepath.Base(path) == ".git" {
			workTrees = append(workTrees, filepath.Dir(path))
		}
	}
	for _, dir := range (&Baseline{Scope: Scope{Root: root}}).repositoriesIn(l.paths) {
		relative, _ := filepath.Rel(root, dir)
		bare = append(bare, relative)
	}
	return workTrees, bare
}

// walk calls enter before it reads a folder.
func (l *Listing) walk(root string, limit int, enter func(dir string)) (paths []string, depth int) {
	for level := []string{"."}; len(level) > 0 && depth < l.Depth; depth++ {
		above, next := len(paths), []string(nil)
		for _, dir := range level {
			enter(filepath.Join(root, dir))
			entries := readSome(filepath.Join(root, dir), limit-len(paths))
			if len(entries) > limit-len(paths) {
				return paths[:above], depth
			}
			hasHead := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "HEAD" })
			for _, entry := range entries {
				name := entry.Name()
				path := filepath.Join(dir, name)
				paths = append(paths, path)
				if entry.IsDir() && (name != "objects" || !hasHead) && l.Enters(path) {
					next = append(next, path)
				}
			}
		}
		level = next
	}
	return paths, l.Depth
}

// readSome stops soon after it has more than enough entries.
func readSome(dir string, enough int) (entries []fs.DirEntry) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	for err == nil && len(entries) <= enough {
		var more []fs.DirEntry
		more, err = file.ReadDir(1024)
		entries = append(entries, more...)
	}
	return entries
}

// trustListed takes the work trees of a listing as the launch found them, as NewBaseline does with those that git has named.
func (b *Baseline) trustListed() {
	roots, bare := b.Listing.Repositories(b.Root)
	var dirs []string
	for _, path := range bare {
		dirs = append(dirs, filepath.Join(b.Root, path))
	}
	for _, path := range roots {
		root := filepath.Join(b.Root, path)
		dir, err := gitdir.DirOf(root)
		if entry := filepath.Join(root, ".git"); dir != entry {
			b.add(entry, pointer, true)
		}
		if err == nil && b.top(dir) != "" && !slices.ContainsFunc(b.WorkTrees, func(known gitdir.Layout) bool { return known.Root == root }) {
			dirs, b.WorkTrees = append(dirs, dir), append(b.WorkTrees, gitdir.Layout{Root: root, Dir: dir, Common: dir})
		}
	}
	for _, dir := range dirs {
		for _, kept := range gitdir.Repositories(dir) {
			b.addRepository(kept, true)
		}
	}
}

// relist returns the folder's paths after a run, which may have left a folder unreadable.
func (b *Baseline) relist() []string {
	paths, _ := b.Listing.walk(b.Root, math.MaxInt, func(dir string) {
		if !hostfs.StampOf(dir).Before(b.Start) {
			b.unlock(dir)
		}
	})
	return paths
}
