package clean

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup/enrol"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// purge is what a purge is about to delete.
type purge struct {
	trees []project.Tree
	// projects has the project of each of trees, once.
	projects []project.Project
	// listing says in words all that would go.
	listing []string
}

// Purge unenrols the project, or with all every project, and deletes what is kept for it.
// It lists that first, and asks unless yes is set.
func Purge(ctx context.Context, s *session.Session, all, yes bool) error {
	if !all {
		if err := s.Find(ctx, project.ToEnrol); err != nil {
			return err
		}
	}
	planned, err := planPurge(ctx, s, all)
	if err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	if len(planned.listing) > 0 {
		if err := confirmPurge(ctx, s, planned, all, yes); err != nil {
			return err
		}
	}

	if err := enrol.DeinitForPurge(ctx, s, planned.trees); err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	for _, p := range planned.projects {
		if err := deleteProject(p); err != nil {
			return err
		}
	}

	switch {
	case all:
		return deleteTheRest(s)
	case len(planned.listing) > 0:
		s.Say("deleted all that was kept for " + s.Project.Root)
	default:
		s.Say("nothing is kept for " + s.Project.Root)
	}
	return nil
}

// confirmPurge shows the listing and asks. The question may wait for hours, so it then checks that the listing is
// still true.
func confirmPurge(ctx context.Context, s *session.Session, planned purge, all, yes bool) error {
	s.Print("This deletes, for good:")
	for _, line := range planned.listing {
		s.Print("  " + line)
	}
	if err := s.Confirm("delete all that?", yes); err != nil {
		return err
	}

	now, err := planPurge(ctx, s, all)
	if err != nil || !slices.Equal(now.listing, planned.listing) {
		changed := errors.New("nothing was deleted, because that has changed meanwhile")
		return ui.WithHint(errors.Join(changed, err), "run this again")
	}
	return nil
}

// planPurge works out what would go. An error is the reason why it cannot go now.
func planPurge(ctx context.Context, s *session.Session, all bool) (purge, error) {
	dirs := s.Project.Dirs
	var planned purge
	for _, tree := range dirs.Trees(s.Vault().Projects()...) {
		if !all && tree.ID != s.Project.ID() {
			continue
		}
		if err := checkNotInUse(ctx, s, tree); err != nil {
			return purge{}, err
		}
		planned.trees = append(planned.trees, tree)
	}

	listed := map[string]bool{}
	for _, tree := range planned.trees {
		if listed[tree.ID] {
			continue
		}
		listed[tree.ID] = true

		p := tree.Project(dirs)
		kept, err := describeKept(p)
		if err != nil {
			return purge{}, err
		}
		planned.projects = append(planned.projects, p)
		planned.listing = append(planned.listing, tree.Name(dirs))
		for _, line := range kept {
			planned.listing = append(planned.listing, "  "+line)
		}
	}

	if all {
		names, err := keyNames(s.Vault().Shared())
		if err != nil {
			return purge{}, err
		}
		if names != "" {
			planned.listing = append(planned.listing, "the shared keys "+names)
		}
	}
	return planned, nil
}

// checkNotInUse returns an error if a box is running in the work tree's project, or if the guard is not done with one.
func checkNotInUse(ctx context.Context, s *session.Session, tree project.Tree) error {
	dirs := s.Project.Dirs
	p := tree.Project(dirs)
	running := broker.Running(broker.In(p.State()))
	if len(running) > 0 {
		return ui.WithHint(errors.New("a box is running in "+tree.Name(dirs)),
			"`boxenv stop "+strings.Join(running, " ")+"` ends it")
	}
	if tree.Gone || tree.Root == "" || !journal.Active(p) {
		return nil
	}

	// A run has been killed here. Finding the project has the guard finish its check of that.
	err := s.At(tree.Root).Find(ctx, project.ToEnrol)
	if err != nil || journal.Active(p) {
		unfinished := errors.New("a run in " + tree.Name(dirs) + " is not finished")
		return errors.Join(unfinished, err)
	}
	return nil
}

// describeKept says in words what is kept for a project, with the work that exists nowhere else first.
func describeKept(p project.Project) ([]string, error) {
	var lines []string
	for _, folder := range project.DraftFolders(p.State()) {
		lines = append(lines, "draft "+filepath.Base(folder)+", which is NOT applied")
	}
	// A quarantine that cannot be read does not stop a purge, and is deleted with the rest.
	items, _ := journal.Quarantine(p).Items(time.Time{})
	for _, item := range items {
		lines = append(lines, "the held file "+p.Relative(item.Path)+", which is NOT reviewed")
	}

	names, err := keyNames(session.VaultOf(p))
	if err != nil {
		return nil, err
	}
	if names != "" {
		lines = append(lines, "the keys "+names)
	}

	if (hostfs.Tree{}).Exists(policy.LocalFile(p)) {
		lines = append(lines, "your settings for it")
	}
	if size := diskUse(p.State()); size > 0 {
		lines = append(lines, "its checkpoints, log and home, with the agents' history: "+text.Size(size))
	}
	return lines, nil
}

// keyNames lists a vault's keys, to follow the words "the keys". It fails only for a store from which they could
// not be deleted either, such as a keyring that is locked.
func keyNames(vault keys.Vault) (string, error) {
	stored, err := vault.Stored()
	if err == nil {
		return strings.Join(slices.Sorted(maps.Keys(stored)), ", "), nil
	}

	kind, _ := vault.Store() // If this fails too, the first error says why.
	if errors.Is(err, keys.ErrLost) || kind == keys.File {
		return "that cannot be read", nil
	}
	return "", err
}

func deleteProject(p project.Project) error {
	if err := session.VaultOf(p).Clear(); err != nil {
		return fmt.Errorf("cannot delete the keys of %s: %w", p.Root, err)
	}
	if err := store.RemoveAll(p.State()); err != nil {
		return err
	}
	return store.Remove(policy.LocalFile(p))
}

// deleteTheRest deletes what belongs to no one project. It leaves only the user's own config for all projects.
func deleteTheRest(s *session.Session) error {
	dirs := s.Project.Dirs
	if err := s.Vault().Shared().Clear(); err != nil {
		return fmt.Errorf("cannot delete the shared keys: %w", err)
	}

	// What cannot be deleted does not keep the rest from going.
	var errs []error
	errs = append(errs, store.RemoveAll(dirs.State))
	errs = append(errs, store.RemoveAll(dirs.Data))
	errs = append(errs, os.RemoveAll(filepath.Join(dirs.Config, "projects")))
	errs = append(errs, envrc.RemoveLibrary(envrc.ConfigDir(s.Host.Env), s.Host.Env["HOME"]))
	for _, dir := range dirs.Own() {
		store.RemoveEmpty(dir, dirs.Home)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}

	s.Say("deleted all that boxenv had stored")
	if s.Host.Tree.Exists(dirs.Config) {
		s.Say("your own config in " + dirs.Config + " is kept")
	}
	s.Hint("to finish, run `install.sh --uninstall`, or remove the package and your shell's `boxenv hook` line; " +
		"then open a new shell")
	return nil
}
