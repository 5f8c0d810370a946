// Package project finds the project that a folder belongs to, and its state on the host.
//
// That decides whose keys, approvals and settings a run gets, so a box must have no say in it. A project goes by its
// path and by records on the host. A box can write a .git file, and so that counts only if the repository agrees.
package project

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// Project is one work tree of a project. A journal entry stores it, so its exported fields keep their names.
type Project struct {
	// Root is the canonical path of the work tree.
	Root string
	// Git is zero if the work tree has no repository.
	Git    gitdir.Layout
	Dirs   Dirs
	Record Record
	// Owner is the identity of the project whose state this folder uses. It is set for a second folder, and is
	// empty if the identity follows from Root and Git.
	Owner string

	// id is set if the ID is known without the folder, which may be gone.
	id string
	// home is set if the boxes' home is not the usual one.
	home string
}

// Identity returns the path that keys and approvals belong to: that of git's common folder, which all worktrees
// share, or without git the enrolled folder. A final /.git is left off, so that `git init` in an enrolled folder
// keeps its keys.
func (p Project) Identity() string {
	switch {
	case p.Owner != "":
		return p.Owner
	case p.Git.Common == "":
		return p.Root
	default:
		return strings.TrimSuffix(p.Git.Common, "/.git")
	}
}

// ID returns the name of the project's state folder, keys and settings. It is a hash of the identity, and no record
// lies between the two. So no lost or damaged file can give one project the ID of another.
func (p Project) ID() string {
	if p.id != "" {
		return p.id
	}
	return hashName(p.Identity())
}

// TreeID is like ID for this one work tree, which has its own checkpoints, drafts and wrappers.
func (p Project) TreeID() string { return hashName(p.Root) }

// hashName returns a file name that stands for a text of any length.
func hashName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// State returns the project's folder on the host.
func (p Project) State() string { return p.Dirs.stateOf(p.ID()) }

// Home returns the host folder that the project's boxes have as their home.
func (p Project) Home() string {
	if p.home != "" {
		return p.home
	}
	return filepath.Join(p.State(), "home")
}

// WithHome returns the project with another Home.
func (p Project) WithHome(dir string) Project {
	p.home = dir
	return p
}

// ForMachine returns the project for a run on another machine. That machine gets a copy of the boxes' home, so such
// runs have a home of their own, into which no login or session is ever put.
func (p Project) ForMachine() Project { return p.WithHome(filepath.Join(p.State(), "away", "home")) }

// IsForMachine reports whether the project has the home of a run on another machine.
func (p Project) IsForMachine() bool { return p.home != "" }

// Folder returns a second folder, which the project's boxes can write too. Its state lies with the project's.
func (p Project) Folder(root string) Project {
	// An error gives the zero layout, so a folder whose repository cannot be opened counts as one without git.
	layout, _ := gitdir.Open(root)
	return Project{Root: root, Git: layout, Dirs: p.Dirs, Owner: p.Identity()}
}

// Trees lists the work tree and, if it lies elsewhere, git's common folder.
func (p Project) Trees() []string {
	if p.Root == "" {
		return nil
	}
	if p.Git.Common == "" || hostfs.Within(p.Git.Common, p.Root) {
		return []string{p.Root}
	}
	return []string{p.Root, p.Git.Common}
}

// Layout is like Git, but has the root even if there is no repository.
func (p Project) Layout() gitdir.Layout {
	return gitdir.Layout{Root: p.Root, Dir: p.Git.Dir, Common: p.Git.Common}
}

// Relative returns a path from the root if it lies in the work tree, and otherwise as it is.
func (p Project) Relative(path string) string { return strings.TrimPrefix(path, p.Root+"/") }

// FirstTime reports whether the user has yet to be told something about this project, and notes that they now are.
func (p Project) FirstTime(subject string) bool {
	note := filepath.Join(p.State(), "told", hashName(subject))
	if exists(note) {
		return false
	}

	// If the note cannot be written, the user is only told again.
	if err := os.MkdirAll(filepath.Dir(note), 0o700); err == nil {
		_ = os.WriteFile(note, nil, 0o600)
	}
	return true
}

// disk is the host's file system.
var disk hostfs.Tree

func exists(path string) bool { return disk.Exists(path) }
