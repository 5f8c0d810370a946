package gitversions

import (
	"cmp"
	"context"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// This file finds the versions that some files have had in the past.

// Past says which commits to search.
type Past struct {
	Tips []string
	// Ancestors is how many of the commits behind Tips are searched too, newest first.
	Ancestors int
	// Skipped is a set of commits that count for nothing, and behind which the search does not go on.
	Skipped map[string]bool
}

// In yields each version that the files at paths have in past, once. It enters submodules.
// What cannot be read is no version.
func In(ctx context.Context, repo git.Repo, past Past, paths []string) iter.Seq[Version] {
	return func(yield func(Version) bool) {
		objects, err := withSubmodules(repo).Reader(ctx)
		if err != nil {
			return
		}
		defer objects.Close()

		r := reader{objects: objects}
		search := newTreeSearch(r, past.Skipped, paths)
		for commit := range r.walk(past) {
			if !search.tree("", commit.tree, yield) {
				return
			}
		}
	}
}

// withSubmodules returns repo with a git that can also read the objects of its submodules.
func withSubmodules(repo git.Repo) git.Repo {
	var folders []string
	for _, dir := range gitdir.SubmoduleRepositories(repo.Dir) {
		// A colon or a quote would let the name, which a box can choose, stand for some other folder.
		if !strings.ContainsAny(dir, `:"`) {
			folders = append(folders, filepath.Join(dir, "objects"))
		}
	}
	if len(folders) == 0 {
		return repo
	}
	return repo.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(folders, ":"))
}

// walk yields the tips of past in their order, and then the commits behind them.
func (r reader) walk(past Past) iter.Seq[commit] {
	return func(yield func(commit) bool) {
		w := walker{reader: r, skipped: past.Skipped, yield: yield, seen: map[string]bool{}}
		if !w.visit(past.Tips) {
			return
		}

		limit := len(w.seen) + past.Ancestors
		for len(w.open) > 0 && len(w.seen) < limit {
			newest := w.open[len(w.open)-1]
			w.open = w.open[:len(w.open)-1]
			if !w.visit(newest.parents) {
				return
			}
		}
	}
}

// walker is a walk through history that is under way.
type walker struct {
	reader  reader
	skipped map[string]bool
	yield   func(commit) bool

	seen map[string]bool
	// open has the commits whose parents are still to be visited, oldest first.
	open []commit
}

// visit yields those of the commits that are new to the walk. It reports whether the walk is to go on.
func (w *walker) visit(hashes []string) bool {
	for _, hash := range hashes {
		if w.seen[hash] {
			continue
		}
		w.seen[hash] = true

		next, ok := w.reader.commit(hash, w.skipped)
		if !ok {
			continue
		}
		at, _ := slices.BinarySearchFunc(w.open, next, func(a, b commit) int { return cmp.Compare(a.time, b.time) })
		w.open = slices.Insert(w.open, at, next)
		if !w.yield(next) {
			return false
		}
	}
	return true
}

// treeSearch finds some files in many trees, and reads no object twice for the same path.
type treeSearch struct {
	reader  reader
	skipped map[string]bool
	// files has the paths that are wanted, and folders has all the folders above those.
	files, folders map[string]bool
	seen           map[gitindex.Entry]bool
}

func newTreeSearch(r reader, skipped map[string]bool, paths []string) treeSearch {
	s := treeSearch{
		reader:  r,
		skipped: skipped,
		files:   map[string]bool{},
		folders: map[string]bool{},
		seen:    map[gitindex.Entry]bool{},
	}
	for _, file := range paths {
		s.files[file] = true
		for dir := path.Dir(file); dir != "." && dir != "/"; dir = path.Dir(dir) {
			s.folders[dir] = true
		}
	}
	return s
}

// isNew reports whether the search meets an entry for the first time, and notes that it has.
func (s treeSearch) isNew(entry gitindex.Entry) bool {
	if s.seen[entry] {
		return false
	}
	s.seen[entry] = true
	return true
}

// tree yields the wanted files in the tree hash, which lies at folder. That path is empty or ends in a slash.
// It reports whether the search is to go on.
func (s treeSearch) tree(folder, hash string, yield func(Version) bool) bool {
	if !s.isNew(gitindex.Entry{Path: folder, Hash: hash}) {
		return true
	}

	for _, entry := range s.reader.tree(hash, folder) {
		if !s.entry(entry, yield) {
			return false
		}
	}
	return true
}

// entry is like tree for one entry of a tree.
func (s treeSearch) entry(entry gitindex.Entry, yield func(Version) bool) bool {
	if entry.IsFile() {
		if !s.files[entry.Path] || !s.isNew(entry) {
			return true
		}
		return yield(s.reader.version(entry))
	}

	if !s.folders[entry.Path] {
		return true
	}
	if entry.Mode == modeFolder {
		return s.tree(entry.Path+"/", entry.Hash, yield)
	}
	if entry.Mode != gitindex.ModeSubmodule || !s.isNew(entry) {
		return true
	}

	linked, ok := s.reader.commit(entry.Hash, s.skipped)
	if !ok {
		return true
	}
	return s.tree(entry.Path+"/", linked.tree, yield)
}
