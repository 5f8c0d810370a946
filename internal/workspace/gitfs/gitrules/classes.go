package gitrules

import (
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// Class says what becomes of a box's writes to a path. What does not reach the host stays aside: the box goes on
// seeing it, and the user reviews it when the run is over.
type Class int

const (
	// Unknown is for a name that is not known to be harmless. Writes stay aside.
	Unknown Class = iota
	// Hidden is for a path that a box can neither write nor read.
	Hidden
	// Fixed is for a path at which writes fail.
	Fixed
	// Free is for an ordinary path of the work tree. A box may do anything there.
	Free
	// Inert is for data in a git folder from which nothing is run. Files and folders reach the host, and links fail.
	Inert
	// Folder is for a path at which only a folder reaches the host.
	Folder
	// Lock is for git's lock on a checked file. The host gets an empty lock file, which keeps its own git waiting.
	Lock

	// The remaining classes are the checked ones. Such a file reaches the host if its content passes.

	// Simple is for a small file such as HEAD, which passes if it matches a pattern.
	Simple
	// Config is for a repository's config, which passes setting by setting.
	Config
	// Index is for an index, which passes with its links to new repositories marked.
	Index
	// SharedIndex is for the shared half of a split index, which passes if it is named for its content.
	SharedIndex
	// Todo is for the list of a rebase's remaining steps, which passes if it has no new command to run.
	Todo
	// Pointer is for a submodule's .git file, which passes if it leads to a git folder that is filtered.
	Pointer
	// Program is for a hook, a script or an included config, which passes only with content that no box has made.
	Program
)

// IsDirect reports whether a box works on the host's own file.
func (c Class) IsDirect() bool { return c == Free || c == Inert }

// IsReadOnly reports whether every write fails.
func (c Class) IsReadOnly() bool { return c == Fixed || c == Hidden }

// TakesFolders reports whether a folder that a box makes is made on the host.
func (c Class) TakesFolders() bool { return c.IsDirect() || c == Folder || c == Program }

// IsChecked reports whether a file reaches the host if its content passes.
func (c Class) IsChecked() bool { return c >= Simple }

// Classify returns the class of a canonical path in a served folder.
func (r Rules) Classify(path string) Class {
	if hostfs.WithinAny(path, r.Hidden) {
		return Hidden
	}
	if hostfs.WithinAny(path, r.Fixed) {
		return Fixed
	}
	repository := r.RepositoryOf(path)
	if path == repository {
		return Folder
	}

	class := Free
	if repository != "" {
		name := strings.TrimPrefix(path, repository+"/")
		class = classInRepository(strings.Split(name, "/"), IsWorktree(repository))
	} else if r.inNewGitEntry(path) {
		if slices.Contains(r.Empty, strings.TrimSuffix(path, "/.git")) {
			return Pointer
		}
		class = Unknown
	}

	// The hooks folder is among the programs, but git never runs the samples in it.
	if class == Inert && strings.HasSuffix(path, ".sample") {
		return Inert
	}
	// A worktree that a box adds may write its gitdir file, but one from before the launch has to keep its own.
	if hostfs.WithinAny(path, r.Programs) || path == repository+"/gitdir" {
		return Program
	}
	// A box that could rename such a folder, or put a link in its place, could replace what lies in it.
	if class.IsDirect() && r.isAboveProtected(path) {
		return Folder
	}
	return class
}

// inNewGitEntry reports whether a path of the work tree is, or lies in, a .git that the host's `git status` would
// enter. Case is ignored, as it is by some file systems.
func (r Rules) inNewGitEntry(path string) bool {
	parts := strings.Split(path, "/")
	at := slices.IndexFunc(parts, func(part string) bool { return strings.ToLower(part) == ".git" })
	if at < 0 {
		return false
	}
	folder := strings.Join(parts[:at], "/")
	return r.Sparse() || slices.Contains(r.Empty, folder)
}

// isAboveProtected reports whether dir is, or contains, a path that has a rule of its own.
func (r Rules) isAboveProtected(dir string) bool {
	for _, paths := range [][]string{r.Programs, r.Fixed, r.Hidden, r.Empty, r.Repositories} {
		for _, path := range paths {
			if hostfs.Within(path, dir) {
				return true
			}
		}
	}
	return false
}
