// Package move brings all that is kept for a project to its new path after a rename.
//
// A project's ID is a hash of its path, so a rename changes it. An ID that stayed the same would need a table from
// paths to IDs, and if that were lost, a new project at the old path would get the moved one's keys. Nor would it
// spare the work here: one run after the rename makes state at the new path, so a move has to be a merge.
//
// The old state folder is merged into the new one as a whole, and nothing there is replaced. Another package takes
// part only if its records contain absolute paths, or if two of them have to be joined into one. Each step removes
// only what has arrived, and can be taken again, so a move that is cut short loses nothing.
package move

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/home"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
	"boxenv/internal/setup/enrol"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
)

// mover carries out one move.
type mover struct {
	*session.Session

	move project.Move
	// old is the project as it was.
	old project.Project
}

// Run brings all that is kept for the project from the path that it had. It asks first, unless yes is set.
func Run(ctx context.Context, s *session.Session, from string, yes bool) error {
	if err := s.Locate(project.ToMove); err != nil {
		return err
	}
	userPolicy, err := policy.User(s.Project.Dirs)
	if err != nil {
		return err
	}
	s.Policy = userPolicy

	move, err := planMove(s, from)
	if err != nil {
		return err
	}
	m := mover{Session: s, move: move, old: move.OldProject(s.Project.Dirs)}
	if err := m.check(); err != nil {
		return err
	}
	if err := s.Confirm("give "+s.Project.Root+" the keys, settings and history of "+move.From+"?", yes); err != nil {
		return err
	}

	if err := store.Locked(filepath.Join(s.Project.Dirs.State, "move.lock"), m.carryOut); err != nil {
		return err
	}
	s.Say("moved all that was kept for " + move.From + " to " + s.Project.Root)

	m.checkWorktrees()
	return m.renewDirenvApproval(ctx)
}

// planMove tries the old path as it was typed, and then with the folders above it resolved. It never follows the
// last name, since the user may have left a link there that leads to the new path.
func planMove(s *session.Session, typed string) (project.Move, error) {
	from, err := filepath.Abs(typed)
	if err != nil {
		return project.Move{}, err
	}
	resolved := filepath.Join(s.Host.Tree.Canonical(filepath.Dir(from)), filepath.Base(from))

	var planErr error
	for _, path := range []string{from, resolved} {
		if path == s.Project.Root {
			return project.Move{}, ui.WithHint(errors.New(from+" is this project"),
				"name the folder that it had before")
		}
		move, err := s.Project.PlanMove(path)
		if err == nil {
			return move, nil
		}
		planErr = err
	}
	return project.Move{}, ui.WithHint(fmt.Errorf("cannot move from %s: %w", from, planErr),
		"unless that move is done already, name the root folder that this work tree had; "+
			"`boxenv clean` lists the projects")
}

// check returns the reason why the move cannot take place now, if there is one.
func (m mover) check() error {
	for _, p := range []project.Project{m.old, m.Project} {
		if err := checkNotInUse(p); err != nil {
			return err
		}
	}
	if err := m.Project.CheckMove(m.move.From); err != nil {
		return err
	}
	if err := m.Project.CheckGone(m.move); err != nil {
		return err
	}
	return checkSettings(m.old, m.Project)
}

func checkNotInUse(p project.Project) error {
	running := broker.Running(broker.In(p.State()))
	if len(running) > 0 {
		return ui.WithHint(errors.New("run "+running[0]+" is under way"), "end it, then run this again")
	}
	if err := journal.CheckClosed(p); err != nil {
		return err
	}
	return draft.CheckIdle(p)
}

func (m mover) carryOut() error {
	// The question may have waited for hours since the first check.
	if err := m.check(); err != nil {
		return err
	}

	// The keys move before the project's other commands are stopped. If both paths have a key of the same name, the
	// user needs `keys rm` to go on.
	if err := m.exposeNewPaths(); err != nil {
		return err
	}
	if err := m.moveKeys(); err != nil {
		return err
	}

	if err := m.Project.BeginMove(m.move); err != nil {
		return ui.WithHint(err, "run this again to finish the move")
	}
	if err := m.moveState(); err != nil {
		return ui.WithHint(fmt.Errorf("the move is not finished: %w", err), "once that is fixed, run this again")
	}
	return nil
}

// exposeNewPaths notes that what boxes have written is now at the new paths. The notes about the old paths stay,
// since the folder may be renamed back.
func (m mover) exposeNewPaths() error {
	var paths []string
	for _, exposed := range m.Host.Exposed {
		paths = append(paths, m.move.Renames.Apply(exposed))
		// A folder that has moved out of an exposed one is exposed too.
		for from, to := range m.move.Renames {
			if hostfs.Within(from, exposed) {
				paths = append(paths, to)
			}
		}
	}
	return m.Project.Dirs.Expose(paths)
}

// keepsID reports whether only a linked worktree has moved, so that the project's keys and state folder stay.
func (m mover) keepsID() bool { return m.old.ID() == m.Project.ID() }

func (m mover) moveKeys() error {
	if m.keepsID() {
		return nil
	}
	names, err := m.Vault().MoveFrom(session.VaultOf(m.old))
	if err != nil {
		return fmt.Errorf("cannot move the keys: %w", err)
	}
	if len(names) > 0 {
		m.Say("moved " + strings.Join(names, ", "))
	}
	return nil
}

// moveState is the part of a move during which the project's other commands are stopped.
func (m mover) moveState() error {
	if err := m.moveRecordsWithPaths(); err != nil {
		return err
	}
	// The next load of the project's .envrc writes its wrappers again.
	if err := os.RemoveAll(m.Install().Wrappers(m.old.TreeID())); err != nil {
		return err
	}
	if !m.keepsID() {
		if err := m.moveTheRest(); err != nil {
			return err
		}
	}
	return m.Project.EndMove()
}

func (m mover) moveRecordsWithPaths() error {
	if err := m.Project.MoveRecord(m.move); err != nil {
		return err
	}
	if err := journal.Follow(m.Project, m.move); err != nil {
		return err
	}
	if err := checkpoint.Follow(m.Project, m.move); err != nil {
		return err
	}
	if err := draft.Follow(m.Project, m.move, m.sayDraftRenamed); err != nil {
		return err
	}
	if err := runlog.Move(runlog.In(m.old.State()), runlog.In(m.Project.State()), m.move.NewRoot); err != nil {
		return err
	}
	return home.Refile(m.old, m.move, m.Policy.Profiles.Agents)
}

func (m mover) sayDraftRenamed(was, now string) {
	m.Say("there is a draft " + was + " here already, so the older one is now called " + now)
}

// moveTheRest moves what contains no path. It ends with the old settings and the old state folder gone.
func (m mover) moveTheRest() error {
	if _, err := moveSettings(m.old, m.Project); err != nil {
		return err
	}
	if err := m.mergeHomes(); err != nil {
		return err
	}
	if err := m.mergeStateFolders(); err != nil {
		return err
	}
	// If the old settings are still there, the new path had its own, and check has found them to be the same.
	if err := store.Remove(policy.LocalFile(m.old)); err != nil {
		return err
	}
	return m.removeOldState()
}

// mergeHomes merges the boxes' old home into the new one. It keeps the files that do not fit beside that.
func (m mover) mergeHomes() error {
	if err := store.MergeSets(m.old.Home(), m.Project.Home()); err != nil {
		return err
	}
	if !(hostfs.Tree{}).Exists(m.old.Home()) {
		return nil
	}

	aside := store.AsideName(m.Project.Home())
	if err := os.Rename(m.old.Home(), aside); err != nil {
		return err
	}
	m.Say("boxes here had a home already, whose files stay; the older ones in their way are in " + aside)
	return nil
}

// notMerged names the entries of the old state folder that are dropped with it.
var notMerged = []string{
	// These have been dealt with by moveRecordsWithPaths, and what is left of them has the old paths.
	"project.json", "moved-refs", "marked-links", "quarantine", "guard-memory",
	// These are made again when they are needed.
	"live", "mirrors",
}

// mergeStateFolders moves each entry of the old state folder that the new one does not have.
func (m mover) mergeStateFolders() error {
	var disk hostfs.Tree
	for _, entry := range disk.List(m.old.State()) {
		name := entry.Name()
		from := filepath.Join(m.old.State(), name)
		to := filepath.Join(m.Project.State(), name)

		if slices.Contains(notMerged, name) || strings.HasSuffix(name, ".lock") {
			continue
		}
		// The layers of two sets of caches cannot be mixed.
		if name == "caches" && disk.Exists(to) {
			continue
		}
		if err := store.Merge(from, to); err != nil {
			return err
		}
	}
	return nil
}

// removeOldState first renames the old state folder away, so that half of it is never taken for a damaged project.
func (m mover) removeOldState() error {
	trash := filepath.Join(m.Project.State(), "moved-out")
	if err := store.RemoveAll(trash); err != nil {
		return err
	}
	if err := store.Merge(m.old.State(), trash); err != nil {
		return err
	}
	return store.RemoveAll(trash)
}

// checkWorktrees gives a hint if git has lost a linked worktree, which it knows by its path too.
func (m mover) checkWorktrees() {
	if slices.ContainsFunc(m.Project.Git.Worktrees(), isLostWorktree) {
		m.Hint("git has lost a linked worktree; run `git worktree repair` here, " +
			"with the new path of each that has moved")
	}
}

func isLostWorktree(tree gitdir.Layout) bool {
	if tree.Root == "" {
		return true
	}
	_, err := gitdir.Open(tree.Root)
	return err != nil
}

// renewDirenvApproval has direnv trust .envrc at its new path, if that contains only boxenv's block.
// Any other line needs the user's own approval.
func (m mover) renewDirenvApproval(ctx context.Context) error {
	if !envrc.HasBlock(m.Project.Root) {
		return nil
	}
	file, err := enrol.ReadEnvrc(ctx, m.Session, m.Project.Root)
	if err != nil {
		return err
	}
	if file.Allowed {
		return nil
	}

	if file.IsOnlyBlock() {
		return file.Allow(ctx)
	}
	m.Say("direnv does not trust .envrc at its new path, so it does NOT box your agents yet")
	m.Hint("read it, then run `direnv allow`")
	return nil
}
