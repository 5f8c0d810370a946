package project

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/runlog"
)

// moveVersion is the format of a stored Move.
const moveVersion = 1

// Move describes a renamed work tree, and what has moved with it. It is stored while package setup/move carries it
// out, so its fields keep their names.
type Move struct {
	// From is the root that the work tree had.
	From string
	// Identity is the one that the project had. It has not changed if only a linked worktree has moved.
	Identity string
	// Renames maps From and Identity to what they are now.
	Renames hostfs.Renames
	// Roots lists the old root of each of the project's work trees that is known, whether it has moved or not.
	Roots []string
}

// ErrNothingKept reports a path at which boxenv knows no project.
var ErrNothingKept = errors.New("nothing is kept for it")

// MoveCommand returns what to type in a project that was at from, quoted for a hint.
func MoveCommand(from string) string { return "`boxenv move --from " + shellescape.Quote(from) + "`" }

// OldProject returns enough of the project as it was to find what is kept for it.
func (m Move) OldProject(dirs Dirs) Project {
	return Project{Root: m.From, Dirs: dirs, Owner: m.Identity}
}

// NewRoot returns where one of the project's work trees is now. Unlike Renames.Apply, it is safe for a record that
// has been moved already: after a move from app to app/app, it leaves app/app alone.
func (m Move) NewRoot(old string) string {
	if old == m.Renames[m.From] || !slices.Contains(m.Roots, old) {
		return old
	}
	return m.Renames.Apply(old)
}

// TreeFolder is the old and the new path of a folder that is named for a work tree's TreeID. They may be the same.
type TreeFolder struct {
	From, To string
}

// TreeFolders lists the folders in oldDir, which has one for each work tree, and where in newDir each belongs now.
func (m Move) TreeFolders(oldDir, newDir string) []TreeFolder {
	var folders []TreeFolder
	for _, from := range disk.Glob(oldDir, "*") {
		to := filepath.Join(newDir, m.newTreeID(filepath.Base(from)))
		folders = append(folders, TreeFolder{From: from, To: to})
	}
	return folders
}

// newTreeID returns the TreeID that a work tree has now. Any other, such as a second folder's, stays as it is.
func (m Move) newTreeID(old string) string {
	for _, root := range m.Roots {
		if hashName(root) == old {
			return hashName(m.Renames.Apply(root))
		}
	}
	return old
}

// PlanMove works out what has moved, given that the work tree was at from. It changes nothing.
func (p Project) PlanMove(from string) (Move, error) {
	// A move that was cut short keeps its plan, because some of what that was made from is gone by now.
	begun, err := store.LoadExisting[Move](p.moveFile(), moveVersion)
	if err == nil && begun.From == from {
		return begun, nil
	}

	// Either the repository has moved along with the work tree, or it has stayed.
	toIdentity, _ := filepath.Rel(p.Root, p.Identity()) // It cannot fail, since both are absolute.
	for _, identity := range []string{filepath.Join(from, toIdentity), p.Identity()} {
		if m, ok := p.planMoveFrom(from, identity); ok {
			return m, nil
		}
	}
	return Move{}, ErrNothingKept
}

// planMoveFrom returns the move if a project with the given identity had a work tree at from.
func (p Project) planMoveFrom(from, identity string) (Move, bool) {
	m := Move{From: from, Identity: identity, Renames: hostfs.Renames{from: p.Root, identity: p.Identity()}}
	old := m.OldProject(p.Dirs)
	m.Roots = old.knownRoots()

	isMainTree := identity == from
	if isMainTree && !old.hasState() {
		return Move{}, false
	}
	if !isMainTree && !slices.Contains(m.Roots, from) {
		return Move{}, false
	}

	m.Roots = append(m.Roots, from, identity)
	backwards := hostfs.Renames{p.Root: from}
	for _, tree := range p.Git.Worktrees() {
		m.Roots = append(m.Roots, backwards.Apply(tree.Root))
	}
	return m, true
}

// hasState reports whether anything is kept for the project: a state folder, keys or the user's settings.
func (p Project) hasState() bool {
	paths := []string{
		p.State(),
		filepath.Join(p.Dirs.Keys(), p.ID()+".json"),
		filepath.Join(p.Dirs.Keys(), p.ID()+".age"),
		filepath.Join(p.Dirs.Config, "projects", p.ID()+".toml"),
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return false
}

// knownRoots lists the project's work trees that are enrolled or have a run in the log.
func (p Project) knownRoots() []string {
	roots := Roots(p.State())
	log := runlog.In(p.State())
	for _, id := range runlog.Runs(log) {
		root := runlog.Summarise(log, id).Start.Root()
		if root != "" && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// CheckGone returns an error while there is still a project at a path from which the work tree or its repository is
// said to have moved. Otherwise a copy could take the keys of its original.
func (p Project) CheckGone(m Move) error {
	for from, to := range m.Renames {
		// The user may have left a link from the old path to the new one.
		if from == to || disk.Canonical(from) == to {
			continue
		}
		if p.isStillAt(from, to) {
			return ui.WithHint(
				errors.New(from+" is still a project, and what is kept for that path is its own"),
				"for a copy or a clone, run `boxenv init`; "+
					"if this is the original, rename that folder until the move is done")
		}
	}
	return nil
}

// isStillAt reports whether there seems to be a project at from, which is said to have become to.
func (p Project) isStillAt(from, to string) bool {
	isRepository := exists(filepath.Join(from, ".git")) || exists(filepath.Join(from, "HEAD"))
	if isRepository || envrcfile.HasBlock(from) {
		return true
	}

	// A project without git leaves no surer sign than its files. They say nothing if it has moved into a folder
	// under its old path.
	if p.hasGit() || hostfs.Within(to, from) {
		return false
	}
	return len(disk.List(from)) > 0
}

func (p Project) moveFile() string { return filepath.Join(p.State(), "moving") }

// BeginMove stops the project's other commands until EndMove, since they would prune what has only half arrived.
func (p Project) BeginMove(m Move) error { return store.Save(p.moveFile(), moveVersion, m) }

// EndMove lets the project's other commands go on.
func (p Project) EndMove() error {
	p.notePlace(p.Root)
	return store.Remove(p.moveFile())
}

// CheckMove returns an error while a move is under way or has been cut short, unless that is the move from except.
func (p Project) CheckMove(except string) error {
	m, err := store.LoadExisting[Move](p.moveFile(), moveVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return ui.WithHint(fmt.Errorf("a move is not finished: %w", err),
			"delete that file, then run `boxenv move --from OLD_FOLDER` again")
	}
	if m.From == except {
		return nil
	}
	return ui.WithHint(errors.New("the move from "+m.From+" is not finished"),
		"run "+MoveCommand(m.From)+" in "+m.Renames[m.From])
}

// MoveRecord adds the enrolments and hook folders that the project had to those that it has.
func (p *Project) MoveRecord(m Move) error {
	old, err := store.Load[Record](m.OldProject(p.Dirs).recordFile(), recordVersion)
	if errors.Is(err, store.ErrDamaged) {
		return nil // The user loses no more than having to run `init` again.
	}
	if err != nil {
		return err
	}
	if len(old.Trees) == 0 && len(old.Hooks) == 0 {
		return nil
	}

	return p.editRecord(func(r *Record) {
		// If only a linked worktree has moved, the old record is this one, and is rewritten.
		if m.Identity == p.Identity() {
			old = *r
			*r = Record{}
		}
		r.join(old, m.Renames)
	})
}

// join adds the entries of an old record, under their new paths. Where both have an entry, a file counts as created
// by boxenv if either says so: an `init` after the rename has taken that file for the user's.
func (r *Record) join(old Record, renames hostfs.Renames) {
	for _, tree := range old.Trees {
		tree.Root = []byte(renames.Apply(string(tree.Root)))
		at := r.treeIndex(string(tree.Root))
		if at < 0 {
			r.Trees = append(r.Trees, tree)
		} else if tree.CreatedEnvrc {
			r.Trees[at].CreatedEnvrc = true
		}
	}

	for _, folder := range old.Hooks {
		folder.Path = []byte(renames.Apply(string(folder.Path)))
		at := slices.IndexFunc(r.Hooks, func(own HookFolder) bool { return bytes.Equal(own.Path, folder.Path) })
		if at < 0 {
			r.Hooks = append(r.Hooks, folder)
		} else if folder.Created {
			r.Hooks[at].Created = true
		}
	}
}
