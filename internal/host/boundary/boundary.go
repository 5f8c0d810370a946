// Package boundary tells what a box has had a hand in from the rest of the host's files. It is the only way to follow
// a path that a setting, a file or a link names (Boundary.Follow), and it judges the programs, variables and commands
// that the host is about to use. It starts no program; package host does that.
package boundary

import (
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// Boundary divides the host's files into those that a box has had a hand in, and the rest.
type Boundary struct {
	Tree hostfs.Tree
	// Env has the user's variables.
	Env map[string]string
	// Home is the canonical path of the user's home.
	Home string

	// Writable lists, as canonical paths, what a box can write now or has been able to write before.
	Writable []string
}

// LeadsIn reports whether an absolute path ends where a box can write, or passes through such a place. The path need
// not exist, since a box could make it.
func (b Boundary) LeadsIn(path string) bool {
	return b.Tree.ResolvePartly(path).Touches(b.Writable)
}

// Path is an existing file or folder, with the boxes that could have influenced where its path leads.
type Path struct {
	hostfs.Resolved

	// Sources lists the writable folders whose boxes could have chosen this file. It is empty if the user alone did.
	Sources []string
	// Via is the first link on the way that a box could have made, if there is one.
	Via string
}

// Follow resolves an absolute path. It returns an *EscapeError if a box could have led the way out of its own folder.
func (b Boundary) Follow(path string) (Path, error) {
	resolved, err := b.Tree.Resolve(path)
	if err != nil {
		return Path{}, err
	}
	found := Path{Resolved: resolved}
	for _, detour := range resolved.Detours() {
		for _, folder := range b.Writable {
			if !hostfs.Within(filepath.Dir(detour), folder) || slices.Contains(found.Sources, folder) {
				continue
			}
			if found.Via == "" {
				found.Via = detour
			}
			found.Sources = append(found.Sources, folder)
		}
	}
	return found, found.check()
}

// FollowFrom is Follow for a path that a box of the given project could have named, as in a file of that project.
func (b Boundary) FollowFrom(project, path string) (Path, error) {
	found, err := b.Follow(path)
	if err != nil {
		return found, err
	}
	found.Sources = append(found.Sources, project)
	return found, found.check()
}

// check returns an error unless the file lies in every one of its Sources. One is not enough: a box that can write only
// the inner of two nested folders must not reach the rest of the outer one.
func (p Path) check() error {
	for _, folder := range p.Sources {
		if !hostfs.Within(p.Path, folder) {
			return &EscapeError{Via: p.Via, Folder: folder, Target: p.Path}
		}
	}
	return nil
}

// EscapeError reports a path that a box could have pointed at something outside the folder that it can write.
type EscapeError struct {
	// Via is the link that the box could have made. It is empty if the box could have named the path itself.
	Via string
	// Folder is the folder that the box can write.
	Folder string
	// Target is where the path leads.
	Target string
}

func (e *EscapeError) Error() string {
	if e.Via == "" {
		return "a box could have named " + e.Target + ", which is outside " + e.Folder
	}
	return "a box could have made the link " + e.Via + ", which leads to " + e.Target
}

// Search finds programs on the user's PATH, apart from those that a box could have written.
func (b Boundary) Search() hostfs.Search {
	return b.Tree.Search(b.Env["PATH"], b.Writable)
}
