package project

import (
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

// Move is a renamed work tree, and what has moved with it. It is stored while it is carried out.
type Move struct {
	From     string // the root that it had
	Identity string // the project's, then
	Renames  hostfs.Renames
	Roots    []string // of every work tree that is known, then
}

// ErrNothingKept reports a path at which boxenv knows no project.
var ErrNothingKept = errors.New("nothing is kept for it")

// MoveCommand is what to type in a project that was at from.
func MoveCommand(from string) string { return "`boxenv move --from " + shellescape.Quote(from) + "`" }

// ToMove returns the project that `move` in dir means. A renamed one is not enrolled, but may have the block in its .envrc.
func ToMove(dirs Dirs, dir string) (Project, error) {
	if p, err := Find(dirs, dir); err == nil && p.Record.Enrolled() && envrcfile.HasBlock(p.Root) {
		return p, nil
	}
	for root := dir; !hostfs.Within(dirs.Home, root); root = filepath.Dir(root) {
		if envrcfile.HasBlock(root) {
			p, err := At(dirs, root)
			// A move that was cut short may have left only its lock, which looks like damage.
			if err != nil && !errors.Is(err, store.ErrDamaged) {
				return p, err
			}
			return p, p.check()
		}
	}
	return ToEnrol(dirs, dir)
}

// Before returns the project as it was.
func (m Move) Before(dirs Dirs) Project { return Project{Root: m.From, Dirs: dirs, Owner: m.Identity} }

// Root returns where one of the work trees is now. Unlike Renames.Apply, it leaves a new path alone even if that lies in an old one.
func (m Move) Root(was string) string {
	if slices.Contains(m.Roots, was) && was != m.Renames[m.From] {
		return m.Renames.Apply(was)
	}
	return was
}

// TreeID returns the name that a work tree's state has now, given the one that it had.
func (m Move) TreeID(was string) string {
	for _, root := range m.Roots {
		if shortName(root) == was {
			return shortName(m.Renames.Apply(root))
		}
	}
	return was
}

// PlanMove works out what has moved, if the work tree was at from. It changes nothing.
func (p Project) PlanMove(from string) (Move, error) {
	if m, err := store.LoadExisting[Move](p.moveFile(), recordVersion); err == nil && m.From == from {
		return m, nil
	}
	// Either the repository has moved along with the work tree, or it has stayed.
	relative, _ := filepath.Rel(p.Root, p.Identity())
	for _, identity := range []string{filepath.Join(from, relative), p.Identity()} {
		m := Move{From: from, Identity: identity, Renames: hostfs.Renames{from: p.Root, identity: p.Identity()}}
		before := m.Before(p.Dirs)
		m.Roots = before.knownRoots()
		if identity == from && before.hasState() || identity != from && slices.Contains(m.Roots, from) {
			m.Roots = append(m.Roots, from, identity)
			for _, tree := range p.Git.Worktrees() {
				m.Roots = append(m.Roots, hostfs.Renames{p.Root: from}.Apply(tree.Root))
			}
			return m, nil
		}
	}
	return Move{}, ErrNothingKept
}

func (p Project) hasState() bool {
	own := func(dir, pattern string) bool { return len(hostfs.Tree{}.Glob(dir, p.ID()+pattern)) > 0 }
	return own(filepath.Dir(p.State()), "") || own(p.Dirs.Keys(), ".json") || own(p.Dirs.Keys(), ".age") ||
		own(filepath.Join(p.Dirs.Config, "projects"), ".toml")
}

func (p Project) knownRoots() []string {
	roots, log := Roots(p.State()), runlog.In(p.State())
	for _, id := range runlog.Runs(log) {
		if start, _ := runlog.Outline(log, id); start.Root() != "" && !slices.Contains(roots, start.Root()) {
			roots = append(roots, start.Root())
		}
	}
	return roots
}

func (p Project) moveFile() string { return filepath.Join(p.State(), "moving") }

// BeginMove stops the project's other commands until EndMove, since they would prune what has only half arrived.
func (p Project) BeginMove(m Move) error { return store.Save(p.moveFile(), recordVersion, m) }

// EndMove lets them go on.
func (p Project) EndMove() error {
	p.notePlace(p.Root)
	return store.Remove(p.moveFile())
}

// CheckMove returns an error while a move is under way or cut short, unless that is the one from except.
func (p Project) CheckMove(except string) error {
	switch m, err := store.LoadExisting[Move](p.moveFile(), recordVersion); {
	case errors.Is(err, fs.ErrNotExist), err == nil && m.From == except:
		return nil
	case err != nil:
		return ui.WithHint(fmt.Errorf("a move is not finished: %w", err), "delete that file, then run `boxenv move --from OLD_FOLDER` again")
	default:
		return ui.WithHint(errors.New("the move from "+m.From+" is not finished"), "run "+MoveCommand(m.From)+" in "+m.Renames[m.From])
	}
}

// MoveRecord adds the enrolments and hooks that the project had to those that it has.
func (p *Project) MoveRecord(m Move) error {
	old, err := store.Load[Record](m.Before(p.Dirs).recordFile(), recordVersion)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	if err != nil || len(old.Trees)+len(old.Hooks) == 0 {
		return nil //nolint:nilerr // A damaged one costs an `init`.
	}
	return p.update(func() []Enrolment {
		if m.Identity == p.Identity() {
			p.Record, old = Record{}, p.Record
		}
		p.Record = p.Record.joined(old, m.Renames)
		return p.Record.Trees
	})
}

// joined keeps what either knows of who created a file: an `init` after the rename took it for the user's.
func (r Record) joined(old Record, renames hostfs.Renames) Record {
	for _, e := range old.Trees {
		e.Root = []byte(renames.Apply(string(e.Root)))
		if at := slices.IndexFunc(r.Trees, func(own Enrolment) bool { return slices.Equal(own.Root, e.Root) }); at >= 0 {
			r.Trees[at].CreatedEnvrc = r.Trees[at].CreatedEnvrc || e.CreatedEnvrc
		} else {
			r.Trees = append(r.Trees, e)
		}
	}
	for _, h := range old.Hooks {
		h.Path = []byte(renames.Apply(string(h.Path)))
		if at := slices.IndexFunc(r.Hooks, func(own HookFolder) bool { return slices.Equal(own.Path, h.Path) }); at >= 0 {
			r.Hooks[at].Created = r.Hooks[at].Created || h.Created
		} else {
			r.Hooks = append(r.Hooks, h)
		}
	}
	return r
}

// CheckGone returns an error while a project is at a path from which the work tree or its repository is said to have moved.
func (p Project) CheckGone(m Move) error {
	for from, to := range m.Renames {
		if from == to || (hostfs.Tree{}).Canonical(from) == to { // A link may have been left there.
			continue
		}
		entries, _ := os.ReadDir(from) // Then nothing is there.
		has := func(name string) bool { return hostfs.Tree{}.Exists(filepath.Join(from, name)) }
		if has(".git") || has("HEAD") || envrcfile.HasBlock(from) || p.Git.Dir == "" && len(entries) > 0 && !hostfs.Within(to, from) {
			return ui.WithHint(errors.New(from+" is still a project, and what is kept for that path is its own"),
				"for a copy or a clone, run `boxenv init`; if this is the original, rename that folder until the move is done")
		}
	}
	return nil
}
