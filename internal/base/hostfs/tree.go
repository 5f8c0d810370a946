// Package hostfs answers questions about the host's paths and processes. It changes nothing.
//
// A box can put a link or a pipe anywhere in a folder that it can write. So this package shows every link on the way
// to a path, and opens files without following one. Which links are allowed is decided in host/boundary.
//
// A path is canonical if it is absolute and clean, and no part of it is a link.
package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Tree is a file system seen from its root. The zero value is the host's.
type Tree struct {
	// FS takes the place of the host's file system, so that a test can give another machine's layout.
	FS fs.FS

	// entries and listings remember what has been read. They are nil in a tree that reads afresh each time.
	entries  map[string]entry
	listings map[string][]fs.DirEntry
}

// entry is what lies at a path.
type entry struct {
	info fs.FileInfo
	// target is empty unless the entry is a link.
	target string
	err    error
}

// Snapshot returns a tree that reads each path only once. It is for one short job, on one goroutine.
func (t Tree) Snapshot() Tree {
	return Tree{FS: t.FS, entries: map[string]entry{}, listings: map[string][]fs.DirEntry{}}
}

// entryAt returns what is at path, without following a link there.
func (t Tree) entryAt(path string) entry {
	if known, ok := t.entries[path]; ok {
		return known
	}
	found := t.readEntry(path)
	if t.entries != nil {
		t.entries[path] = found
	}
	return found
}

func (t Tree) readEntry(path string) entry {
	var e entry
	if t.FS != nil {
		e.info, e.err = fs.Lstat(t.FS, nameInFS(path))
		e.target, _ = fs.ReadLink(t.FS, nameInFS(path)) // It fails for anything but a link.
		return e
	}

	e.info, e.err = os.Lstat(path)
	if e.err == nil && e.info.Mode().Type() == fs.ModeSymlink {
		e.target, e.err = os.Readlink(path)
	}
	return e
}

// nameInFS returns an absolute path as an fs.FS spells it, without the first slash.
func nameInFS(path string) string { return filepath.Join(".", path) }

// Exists reports whether anything, even a broken link, is at path. Its folder must be canonical.
func (t Tree) Exists(path string) bool { return t.entryAt(path).err == nil }

// Target returns the target of the link at path, or "" if there is no link.
func (t Tree) Target(path string) string { return t.entryAt(path).target }

// List returns the entries of a canonical folder, or none if it cannot be read.
func (t Tree) List(dir string) []fs.DirEntry {
	if t.FS != nil {
		entries, _ := fs.ReadDir(t.FS, nameInFS(dir))
		return entries
	}
	if known, ok := t.listings[dir]; ok {
		return known
	}

	entries, _ := os.ReadDir(dir)
	if t.listings != nil {
		t.listings[dir] = entries
	}
	return entries
}

// Glob returns the paths under dir that match pattern. Unlike filepath.Glob, it takes dir literally, since the name
// of a user's folder may contain a wildcard.
func (t Tree) Glob(dir, pattern string) []string {
	if !hasWildcard(pattern) {
		path := filepath.Join(dir, pattern)
		if _, err := t.Resolve(path); err != nil {
			return nil
		}
		return []string{path}
	}

	first, rest, _ := strings.Cut(pattern, "/")
	if !hasWildcard(first) {
		return t.Glob(filepath.Join(dir, first), rest)
	}

	var found []string
	for _, entry := range t.List(t.Canonical(dir)) {
		matches, _ := filepath.Match(first, entry.Name()) // A pattern that is not valid matches nothing.
		if matches {
			found = append(found, t.Glob(filepath.Join(dir, entry.Name()), rest)...)
		}
	}
	return found
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }
