// Package hostfs answers questions about the host's paths. It never writes.
package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Tree is a file system seen from its root. The zero value is the host's;
// a test sets FS to another machine's layout.
type Tree struct {
	FS fs.FS

	// These are nil unless it is a Snapshot.
	seen   map[string]entry
	listed map[string][]fs.DirEntry
}

// entry is what lies at a path.
type entry struct {
	info   fs.FileInfo
	target string
	err    error
}

// Snapshot returns a tree that looks at each path only once. It is for one short job, on one goroutine.
func (t Tree) Snapshot() Tree {
	return Tree{t.FS, map[string]entry{}, map[string][]fs.DirEntry{}}
}

func (t Tree) look(path string) entry {
	e, known := t.seen[path]
	if known {
		return e
	}
	if t.FS != nil {
		e.info, e.err = fs.Lstat(t.FS, filepath.Join(".", path))
		e.target, _ = fs.ReadLink(t.FS, filepath.Join(".", path))
	} else if e.info, e.err = os.Lstat(path); e.err == nil && e.info.Mode().Type() == fs.ModeSymlink {
		e.target, e.err = os.Readlink(path)
	}
	if t.seen != nil {
		t.seen[path] = e
	}
	return e
}

// Link is a symbolic link. No part of Path's folder is itself a link.
type Link struct {
	Path, Target string
}

// Resolved is where a path leads.
type Resolved struct {
	Path  string
	Info  fs.FileInfo
	Links []Link   // every link on the way, in order
	Left  []string // the folders that the way enters, and leaves again by ".."
}

// Detours returns the paths on the way that do not lie above its end. Whoever can replace one decides where it leads.
func (r Resolved) Detours() []string {
	var turns []string
	for _, link := range r.Links {
		turns = append(turns, link.Path)
	}
	return append(turns, r.Left...)
}

const maxLinks = 40

// Resolve follows an absolute path as the kernel does.
func (t Tree) Resolve(path string) (Resolved, error) {
	result, err := t.follow(path)
	if err != nil {
		return Resolved{}, err
	}
	return result, nil
}

// ResolvePartly is Resolve for a path that need not exist. The result ends at the first name that cannot be followed,
// and then has no Info.
func (t Tree) ResolvePartly(path string) Resolved {
	result, _ := t.follow(path)
	return result
}

// follow returns how far it has come, also with an error.
func (t Tree) follow(path string) (Resolved, error) {
	result := Resolved{Path: "/"}
	for rest, more := path, true; more; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		next := strings.TrimSuffix(result.Path, "/") + "/" + name
		if name == ".." {
			result.Left = append(result.Left, result.Path)
			next = filepath.Dir(result.Path)
		}
		e := t.look(next)
		if e.err == nil && e.target != "" && len(result.Links) == maxLinks {
			e.err = &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if e.err != nil {
			result.Path, result.Info = next, nil
			return result, e.err
		}
		if e.target == "" {
			result.Path, result.Info = next, e.info
			continue
		}
		if filepath.IsAbs(e.target) {
			result.Path, result.Info = "/", nil
		}
		result.Links = append(result.Links, Link{next, e.target})
		rest, more = e.target+"/"+rest, true
	}
	if result.Info != nil {
		return result, nil
	}
	root := t.look("/")
	result.Info = root.info
	return result, root.err
}

// Canonical resolves as much of an absolute path as exists, and keeps the rest.
func (t Tree) Canonical(path string) string {
	if resolved, err := t.Resolve(path); err == nil {
		return resolved.Path
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(t.Canonical(parent), filepath.Base(path))
	}
	return path
}

// Exists reports whether anything, even a broken link, is at path. Its folder must be resolved.
func (t Tree) Exists(path string) bool {
	return t.look(path).err == nil
}

// Target returns what the link at path holds, or "" if there is none.
func (t Tree) Target(path string) string { return t.look(path).target }

// List returns the entries of a resolved folder, or none if it cannot be read.
func (t Tree) List(dir string) []fs.DirEntry {
	entries, known := t.listed[dir]
	if t.FS != nil {
		entries, _ = fs.ReadDir(t.FS, filepath.Join(".", dir))
	} else if !known {
		if entries, _ = os.ReadDir(dir); t.listed != nil {
			t.listed[dir] = entries
		}
	}
	return entries
}

// Glob returns the paths under dir that match pattern. Only pattern may hold wildcards.
func (t Tree) Glob(dir, pattern string) []string {
	first, rest, _ := strings.Cut(pattern, "/")
	if !strings.ContainsAny(pattern, "*?[") {
		if _, err := t.Resolve(filepath.Join(dir, pattern)); err != nil {
			return nil
		}
		return []string{filepath.Join(dir, pattern)}
	}
	if !strings.ContainsAny(first, "*?[") {
		return t.Glob(filepath.Join(dir, first), rest)
	}
	var found []string
	for _, entry := range t.List(t.Canonical(dir)) {
		if ok, _ := filepath.Match(first, entry.Name()); ok {
			found = append(found, t.Glob(filepath.Join(dir, entry.Name()), rest)...)
		}
	}
	return found
}

// Touches reports whether the path ends in one of dirs, takes a turn inside one, or follows a link in the place of one.
func (r Resolved) Touches(dirs []string) bool {
	inside := func(turn string) bool { return WithinAny(filepath.Dir(turn), dirs) }
	isLink := func(link Link) bool { return slices.Contains(dirs, link.Path) }
	return WithinAny(r.Path, dirs) || slices.ContainsFunc(r.Detours(), inside) || slices.ContainsFunc(r.Links, isLink)
}

// Within reports whether path is dir or lies under it. Both must be clean.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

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
