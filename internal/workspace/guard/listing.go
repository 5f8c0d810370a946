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

// MaxListed bounds how many entries a launch reads in a folder whose paths git does not list.
const MaxListed = 50_000

// unlimited is the depth of a whole listing, and the limit of one that has none.
const unlimited = math.MaxInt

// Listing says how far the guard sees into a folder whose paths git does not list. It sees equally far before and after
// a run, so that no old file can come into sight and be taken for a box's. It is stored, so its fields keep their
// names.
type Listing struct {
	// Depth is how many levels are listed. The folder's own entries are the first.
	Depth int
	// Closed lists patterns for the names of the folders that are not entered.
	Closed []string
	// Others lists the folders that are not entered because they have a guard of their own, as paths from the root.
	Others []string

	// paths is what the launch has found.
	paths []string
}

// List reads as many whole levels of the folder root as fit within limit entries. It returns l with that Depth.
func List(root string, l Listing, limit int) *Listing {
	l.Depth = unlimited
	l.paths, l.Depth = l.walk(root, limit, func(string) {})
	return &l
}

// Whole reports whether all levels are listed.
func (l *Listing) Whole() bool { return l.Depth == unlimited }

// Enters reports whether a folder is listed, given that the one above it is. dir starts at the root.
func (l *Listing) Enters(dir string) bool {
	level := strings.Count(dir, "/") + 1
	if level >= l.Depth {
		return false
	}
	name := filepath.Base(dir)
	return name != ".git" && !text.Matches(l.Closed, name) && !slices.Contains(l.Others, dir)
}

// Repositories returns the work trees and the bare repositories that the launch has found, as paths from root.
func (l *Listing) Repositories(root string) (workTrees, bare []string) {
	for _, path := range l.paths {
		if filepath.Base(path) == ".git" {
			workTrees = append(workTrees, filepath.Dir(path))
		}
	}
	for _, dir := range repositoriesAmong(root, l.paths) {
		relative, _ := filepath.Rel(root, dir) // This cannot fail, since dir lies under root.
		bare = append(bare, relative)
	}
	return workTrees, bare
}

// walk lists root level by level, down to l.Depth. If a level would take it past limit entries, it leaves that whole
// level out, and returns the smaller depth. It calls beforeReading with each folder.
func (l *Listing) walk(root string, limit int, beforeReading func(dir string)) (paths []string, depth int) {
	level := []string{"."}
	for ; len(level) > 0 && depth < l.Depth; depth++ {
		inLevelsAbove := len(paths)
		var nextLevel []string
		for _, dir := range level {
			beforeReading(filepath.Join(root, dir))
			room := limit - len(paths)
			entries := readSome(filepath.Join(root, dir), room)
			if len(entries) > room {
				return paths[:inLevelsAbove], depth
			}

			for _, entry := range entries {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
			nextLevel = append(nextLevel, l.foldersToEnter(dir, entries)...)
		}
		level = nextLevel
	}
	return paths, l.Depth
}

// foldersToEnter returns the paths of those entries of dir that are listed in turn.
func (l *Listing) foldersToEnter(dir string, entries []fs.DirEntry) []string {
	mayBeRepository := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "HEAD" })
	var folders []string
	for _, entry := range entries {
		// The objects of a bare repository would use up the limit.
		isObjects := mayBeRepository && entry.Name() == "objects"
		if !entry.IsDir() || isObjects {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if l.Enters(path) {
			folders = append(folders, path)
		}
	}
	return folders
}

// readSome lists a folder, but stops soon after it has more than enough entries. A folder that cannot be read has none.
func readSome(dir string, enough int) []fs.DirEntry {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer file.Close()

	const batchSize = 1024
	var entries []fs.DirEntry
	for len(entries) <= enough {
		batch, err := file.ReadDir(batchSize)
		entries = append(entries, batch...)
		if err != nil {
			// This is io.EOF at the end of the folder.
			break
		}
	}
	return entries
}

// trustListed trusts the repositories that a listing has found, as NewBaseline does with those that git has named.
func (b *Baseline) trustListed() {
	workTrees, bare := b.Listing.Repositories(b.Root)
	var gitFolders []string
	for _, path := range bare {
		gitFolders = append(gitFolders, filepath.Join(b.Root, path))
	}

	for _, path := range workTrees {
		root := filepath.Join(b.Root, path)
		dotGit := filepath.Join(root, ".git")
		dir, err := gitdir.DirOf(root)
		if dir != dotGit {
			// This .git is a file or a link. It is guarded even if it leads nowhere.
			b.trust(dotGit, pointer)
		}
		if err != nil || b.treeOf(dir) == "" || b.hasWorkTree(root) {
			continue
		}
		gitFolders = append(gitFolders, dir)
		b.WorkTrees = append(b.WorkTrees, gitdir.Layout{Root: root, Dir: dir, Common: dir})
	}

	for _, gitFolder := range gitFolders {
		for _, dir := range gitdir.Repositories(gitFolder) {
			b.trustRepository(dir)
		}
	}
}

// relist returns the folder's paths after a run. It restores access to a folder only if that has changed during the
// run, since one that the user has locked was not listed at the launch either.
func (b *Baseline) relist() []string {
	paths, _ := b.Listing.walk(b.Root, unlimited, func(dir string) {
		if !hostfs.StampOf(dir).Before(b.Start) {
			b.restoreAccess(dir)
		}
	})
	return paths
}
