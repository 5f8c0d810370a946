package setup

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
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
)

// mover carries out one move. Each step removes only what has arrived, and can be taken again.
type mover struct {
	Setup

	move   project.Move
	before project.Project
}

// Move brings all that is kept for the project from the path that it had.
func (s Setup) Move(ctx context.Context, from string, yes bool) (err error) {
	if err := s.Locate(project.ToMove); err != nil {
		return err
	}
	if s.Policy, err = policy.User(s.Project.Dirs); err != nil {
		return err
	}
	m := mover{Setup: s}
	if m.move, err = s.planMove(from); err != nil {
		return err
	}
	m.before = m.move.Before(s.Project.Dirs)
	if err := m.check(); err != nil {
		return err
	}
	if err := s.Confirm("give "+s.Project.Root+" the keys, settings and history of "+m.move.From+"?", yes); err != nil {
		return err
	}
	if err := store.Locked(filepath.Join(s.Project.Dirs.State, "move.lock"), m.carryOut); err != nil {
		return err
	}
	s.Say("moved all that was kept for " + m.move.From + " to " + s.Project.Root)
	return m.reconnect(ctx)
}

// planMove takes the path as it was typed before it follows links, since one may now lead from the old place to the new.
func (s Setup) planMove(from string) (m project.Move, err error) {
	if from, err = filepath.Abs(from); err != nil {
		return m, err
	}
	tree := s.Host.Tree
	for _, path := range []string{from, filepath.Join(tree.Canonical(filepath.Dir(from)), filepath.Base(from))} {
		if path == s.Project.Root {
			return m, ui.WithHint(errors.New(from+" is this project"), "name the folder that it had before")
		}
		if m, err = s.Project.PlanMove(path); err == nil {
			return m, nil
		}
	}
	return m, ui.WithHint(fmt.Errorf("cannot move from %s: %w", from, err),
		"unless that move is done already, name the root folder that this work tree had; `boxenv clean` lists the projects")
}

func (m mover) check() error {
	for _, p := range []project.Project{m.before, m.Project} {
		if ids := broker.Running(broker.In(p.State())); len(ids) > 0 {
			return ui.WithHint(errors.New("run "+ids[0]+" is under way"), "end it, then run this again")
		}
		if err := journal.CheckClosed(p); err != nil {
			return err
		}
		if err := draft.CheckIdle(p); err != nil {
			return err
		}
	}
	if err := m.Project.CheckMove(m.move.From); err != nil {
		return err
	}
	if err := m.Project.CheckGone(m.move); err != nil {
		return err
	}
	return policy.CheckMoveLocal(m.before, m.Project)
}

func (m mover) carryOut() error {
	if err := m.check(); err != nil { // The question may have waited for hours.
		return err
	}
	// These two come before the other commands are stopped, because two keys of one name take `keys rm`.
	if err := m.moveExposure(); err != nil {
		return err
	}
	if err := m.moveKeys(); err != nil {
		return err
	}
	if err := m.Project.BeginMove(m.move); err != nil {
		return ui.WithHint(err, "run this again to finish the move")
	}
	for _, step := range []func() error{
		func() error { return m.Project.MoveRecord(m.move) },
		func() error { return journal.Follow(m.Project, m.move) },
		func() error { return checkpoint.Follow(m.Project, m.move) },
		func() error { return draft.Follow(m.Project, m.move, m.sayRenamed) },
		m.moveLog,
		func() error { return home.Refile(m.before, m.move, m.Policy.Profiles.Agents) },
		m.moveTheRest,
		m.Project.EndMove,
	} {
		if err := step(); err != nil {
			return ui.WithHint(fmt.Errorf("the move is not finished: %w", err), "once that is fixed, run this again")
		}
	}
	return nil
}

// moveExposure leaves the old notes, since the folder may be renamed back.
func (m mover) moveExposure() error {
	var now []string
	for _, dir := range m.Host.Exposed {
		now = append(now, m.move.Renames.Apply(dir))
		for from, to := range m.move.Renames {
			if hostfs.Within(from, dir) {
				now = append(now, to)
			}
		}
	}
	return m.Project.Dirs.Expose(now)
}

func (m mover) moveKeys() error {
	if m.before.ID() == m.Project.ID() {
		return nil
	}
	names, err := m.Vault().MoveFrom(session.VaultOf(m.before))
	if err != nil {
		return fmt.Errorf("cannot move the keys: %w", err)
	}
	if len(names) > 0 {
		m.Say("moved " + strings.Join(names, ", "))
	}
	return nil
}

func (m mover) sayRenamed(was, now string) {
	m.Say("there is a draft " + was + " here already, so the older one is now called " + now)
}

func (m mover) moveLog() error {
	write := func(path string, data []byte) error { return store.Write(path, data, 0o600) }
	return runlog.Move(runlog.In(m.before.State()), runlog.In(m.Project.State()), m.move.Root, write)
}

// spent names what is left in the old state folder once its content has arrived, or the new one has its own.
var spent = []string{
	"project.json", "moved-refs", "marked-links", "quarantine", "guard-memory", "live",
	"caches", "mirrors", "remotes-v1", "seeds.json", "approved-v1", "told",
}

// moveTheRest takes what holds no path, and ends with the old state folder gone.
func (m mover) moveTheRest() error {
	from, to := m.before.State(), m.Project.State()
	err := os.RemoveAll(m.Install().Wrappers(m.before.TreeID()))
	if from == to || err != nil {
		return err
	}
	if _, err := policy.MoveLocal(m.before, m.Project); err != nil {
		return err
	}
	if err := store.MergeSets(m.before.Home(), m.Project.Home()); err != nil {
		return err
	}
	if (hostfs.Tree{}).Exists(m.before.Home()) {
		aside := store.AsideName(m.Project.Home())
		if err := os.Rename(m.before.Home(), aside); err != nil {
			return err
		}
		m.Say("boxes here had a home already, whose files stay; the older ones in their way are in " + aside)
	}
	for _, name := range []string{"seeds.json", "approved-v1", "told", "remotes-v1"} {
		if err := store.Merge(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	if !(hostfs.Tree{}).Exists(filepath.Join(to, "caches")) { // Two sets of layers cannot be mixed.
		if err := store.Merge(filepath.Join(from, "caches"), filepath.Join(to, "caches")); err != nil {
			return err
		}
	}
	for _, entry := range (hostfs.Tree{}).List(from) {
		if name := entry.Name(); !slices.Contains(spent, name) && !strings.HasSuffix(name, ".lock") {
			if err := store.Merge(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	if err := store.Remove(policy.LocalFile(m.before)); err != nil {
		return err
	}
	// It goes in one step, so that half of it is never taken for a damaged project.
	trash := filepath.Join(to, "moved-out")
	if err := store.RemoveAll(trash); err != nil {
		return err
	}
	if err := store.Merge(from, trash); err != nil {
		return err
	}
	return store.RemoveAll(trash)
}

// reconnect deals with direnv and git, which go by paths too.
func (m mover) reconnect(ctx context.Context) error {
	if slices.ContainsFunc(m.Project.Git.Worktrees(), func(tree gitdir.Layout) bool {
		_, err := gitdir.Open(tree.Root)
		return tree.Root == "" || err != nil
	}) {
		m.Hint("git has lost a linked worktree; run `git worktree repair` here, with the new path of each that has moved")
	}
	if !envrc.HasBlock(m.Project.Root) {
		return nil
	}
	file, err := m.readEnvrc(ctx, m.Project.Root)
	if err != nil || file.allowed {
		return err
	}
	if own, _ := envrc.Add(""); file.content == own { // It has no line that needs the user's approval.
		return file.direnv.Allow(ctx, m.Project.Root)
	}
	m.Say("direnv does not trust .envrc at its new path, so it does NOT box your agents yet")
	m.Hint("read it, then run `direnv allow`")
	return nil
}
