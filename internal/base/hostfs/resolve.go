package hostfs

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// Link is a symbolic link. No part of Path's folder is itself a link.
type Link struct {
	Path, Target string
}

// Resolved is where a path leads, and by which way.
type Resolved struct {
	// Path is canonical.
	Path string
	// Info describes what is at Path.
	Info fs.FileInfo
	// Links lists every link on the way, in order.
	Links []Link
	// Left lists the folders that the way enters and then leaves again by "..".
	Left []string
}

// Resolve follows an absolute path as the kernel does.
func (t Tree) Resolve(path string) (Resolved, error) {
	result, err := t.follow(path)
	if err != nil {
		return Resolved{}, err
	}
	return result, nil
}

// ResolvePartly is like Resolve for a path that need not exist. The result ends at the first name that cannot be
// followed, and then has no Info.
func (t Tree) ResolvePartly(path string) Resolved {
	result, _ := t.follow(path) // After an error the result has no Info, which is all that callers need.
	return result
}

// follow takes one name of path at a time. With an error, it also returns how far it has come.
func (t Tree) follow(path string) (Resolved, error) {
	result := Resolved{Path: "/"}
	rest := path
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}

		next := strings.TrimSuffix(result.Path, "/") + "/" + name
		if name == ".." {
			result.Left = append(result.Left, result.Path)
			next = filepath.Dir(result.Path)
		}

		found := t.entryAt(next)
		if found.err != nil {
			result.moveTo(next, nil)
			return result, found.err
		}
		if found.target == "" {
			result.moveTo(next, found.info)
			continue
		}

		// It is a link, whose target takes its place in what is left to follow.
		if len(result.Links) == maxLinks {
			result.moveTo(next, nil)
			return result, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(found.target) {
			result.moveTo("/", nil)
		}
		result.Links = append(result.Links, Link{Path: next, Target: found.target})
		rest = found.target + "/" + rest
	}

	if result.Info == nil {
		// The way ends at the root, which has not been read since it has no name.
		root := t.entryAt("/")
		result.Info = root.info
		return result, root.err
	}
	return result, nil
}

func (r *Resolved) moveTo(path string, info fs.FileInfo) {
	r.Path = path
	r.Info = info
}

// Canonical resolves as much of an absolute path as exists, and keeps the rest.
func (t Tree) Canonical(path string) string {
	if resolved, err := t.Resolve(path); err == nil {
		return resolved.Path
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(t.Canonical(parent), filepath.Base(path))
}

// Diverted checks a path that was canonical when it was recorded. If a link has since come into its way, it returns
// where the path leads now, and otherwise "". A box that can write a folder above the path could have made that link.
func (t Tree) Diverted(path string) string {
	found := t.ResolvePartly(path)
	if len(found.Links) == 0 {
		return ""
	}
	return found.Path
}

// Detours returns the paths on the way that the end does not show: the links, and the folders that were left again.
// Whoever can replace one of them decides where the path leads.
func (r Resolved) Detours() []string {
	var detours []string
	for _, link := range r.Links {
		detours = append(detours, link.Path)
	}
	return append(detours, r.Left...)
}

// Touches reports whether somebody who can write one of dirs has a say in the path. That is so if it ends in one,
// takes a detour inside one, or follows a link that has taken the place of one.
func (r Resolved) Touches(dirs []string) bool {
	if WithinAny(r.Path, dirs) {
		return true
	}
	for _, detour := range r.Detours() {
		if WithinAny(filepath.Dir(detour), dirs) {
			return true
		}
	}
	for _, link := range r.Links {
		if slices.Contains(dirs, link.Path) {
			return true
		}
	}
	return false
}

// Within reports whether path is dir or lies under it. Both must be clean.
func Within(path, dir string) bool {
	rest, hasPrefix := strings.CutPrefix(path, dir)
	if !hasPrefix {
		return false
	}
	return rest == "" || rest[0] == '/' || dir == "/"
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
