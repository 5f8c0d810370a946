// Package project finds the project that a folder belongs to, and its state on the host.
package project

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
)

// Project is one work tree of a project.
type Project struct {
	Root   string
	Git    gitdir.Layout // zero without git
	Dirs   Dirs
	Record Record
	Owner  string // if this is a second folder, the identity of the project whose boxes can write it

	id   string // if it is known without the folder
	home string // if it is not the usual one
}

// ErrNone reports a folder that belongs to no project.
var ErrNone = errors.New("this folder is in no git repository and no enrolled project")

// Identity is what keys and approvals belong to: the path of git's common
// folder, or without git the enrolled one. A final /.git is left off, so that
// `git init` in an enrolled folder keeps its keys.
func (p Project) Identity() string {
	if p.Owner != "" || p.Git.Common == "" {
		return cmp.Or(p.Owner, p.Root)
	}
	return strings.TrimSuffix(p.Git.Common, "/.git")
}

// Folder returns a second folder, which the project's boxes can write too. Its state lies with the project's.
func (p Project) Folder(root string) Project {
	layout, _ := gitdir.Open(root) // Then it is a plain folder.
	return Project{Root: root, Git: layout, Dirs: p.Dirs, Owner: p.Identity()}
}

// ID is a short name for the identity, fit for a file name.
func (p Project) ID() string { return cmp.Or(p.id, shortName(p.Identity())) }

// TreeID is like ID, but for this one work tree, which may have a config of its own.
func (p Project) TreeID() string { return shortName(p.Root) }

func shortName(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:16])
}

// State is the project's folder on the host.
func (p Project) State() string { return filepath.Join(p.Dirs.State, "projects", p.ID()) }

// Home is the host folder that the project's boxes have as their home.
func (p Project) Home() string { return cmp.Or(p.home, filepath.Join(p.State(), "home")) }

// WithHome returns the project with another Home.
func (p Project) WithHome(dir string) Project {
	p.home = dir
	return p
}

// ForMachine returns the project for a run on another machine. That gets a copy of its Home, so no login or session is ever put there.
func (p Project) ForMachine() Project { return p.WithHome(filepath.Join(p.State(), "away", "home")) }

// IsForMachine reports the result of ForMachine.
func (p Project) IsForMachine() bool { return p.home != "" }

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

// Layout is Git, with the root even if there is no repository.
func (p Project) Layout() gitdir.Layout {
	return gitdir.Layout{Root: p.Root, Dir: p.Git.Dir, Common: p.Git.Common}
}

// Relative returns a path from the root, if it lies in the work tree.
func (p Project) Relative(path string) string { return strings.TrimPrefix(path, p.Root+"/") }

// Find returns the project of dir, a canonical path: the nearest enrolled
// folder at or above it, or else the nearest repository. So a submodule, or a
// repository that a box made, stays under the policy of the project around it.
func Find(dirs Dirs, dir string) (Project, error) {
	var nearest Project
	nearestErr := ErrNone
	for root := dir; !hostfs.Within(dirs.Home, root); root = filepath.Dir(root) {
		p, err := At(dirs, root)
		if err == nil && p.Record.Enrolled() && (p.Git.Linked() || p.Git.Owned() || p.enrolledHere()) {
			return p, p.check()
		}
		if errors.Is(err, ErrRecord) { // A project around it has other keys and rules.
			return Project{}, err
		}
		if errors.Is(nearestErr, ErrNone) && (err != nil || p.Git.Dir != "") {
			nearest, nearestErr = p, err
		}
	}
	if nearestErr != nil {
		return Project{}, nearestErr
	}
	if !nearest.Git.Owned() {
		return Project{}, fmt.Errorf("%s/.git points to %s, which does not point back; if that is its repository, run `boxenv init`",
			nearest.Root, nearest.Git.Dir)
	}
	return nearest, nearest.check()
}

// ToEnrol returns the project that `init` in dir means: the nearest repository
// or enrolled folder, or else dir itself.
func ToEnrol(dirs Dirs, dir string) (Project, error) {
	for root := dir; !hostfs.Within(dirs.Home, root); root = filepath.Dir(root) {
		p, err := At(dirs, root)
		switch {
		case errors.Is(err, store.ErrDamaged) && (p.Git.Dir == "" || p.Git.Owned() || envrcfile.HasBlock(root)): // Enrolling replaces its record.
			return p, p.check()
		case err != nil:
			return Project{}, err
		case p.Git.Dir != "" && !p.Git.Owned() && p.Record.Enrolled() && !p.enrolledHere():
			return Project{}, fmt.Errorf("%s/.git points to %s, which is enrolled for another folder; run `boxenv deinit` there first",
				root, p.Git.Dir)
		case p.Git.Dir != "" || p.Record.Enrolled():
			return p, p.check()
		}
	}
	p := Project{Root: dir, Dirs: dirs}
	return p, p.check()
}

// At returns the project whose root is, or once was, exactly root.
func At(dirs Dirs, root string) (Project, error) {
	layout, err := gitdir.Open(root)
	if err != nil && !errors.Is(err, gitdir.ErrNoRepository) {
		return Project{}, err
	}
	p := Project{Root: root, Git: layout, Dirs: dirs}
	return p, p.load()
}

func (p Project) check() error {
	for _, tree := range p.Trees() {
		if hostfs.Within(p.Dirs.Home, tree) {
			return fmt.Errorf("%s cannot be a project, because a box would see your whole home; use a folder inside it", tree)
		}
		if slices.ContainsFunc(p.Dirs.Own(), func(own string) bool { return hostfs.Within(own, tree) || hostfs.Within(tree, own) }) {
			return fmt.Errorf("%s cannot be a project, because it overlaps boxenv's own folders", tree)
		}
	}
	return nil
}

// FirstTime reports whether the user has yet to be told something about this project, and notes that they now are.
func (p Project) FirstTime(subject string) bool {
	path := filepath.Join(p.State(), "told", shortName(subject))
	if (hostfs.Tree{}).Exists(path) {
		return false
	}
	// If the note cannot be written, they are only told again.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		_ = os.WriteFile(path, nil, 0o600)
	}
	return true
}
