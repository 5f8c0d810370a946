package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
)

func hooksCommand() *cobra.Command {
	inProject := func(use, short string, do func(context.Context, *here) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := openLoosely()
			if err != nil {
				return err
			}
			if h.Project.Git.Dir == "" {
				return errors.New("this project is not a git repository, so it has no hooks")
			}
			return do(cmd.Context(), &h)
		}}
	}
	cmd := &cobra.Command{Use: "hooks", Short: "Manage the git hooks that keep keys out of commits"}
	cmd.AddCommand(
		inProject("install", "Install the hooks, beside any that are there", func(ctx context.Context, h *here) error { return h.installHooks(ctx) }),
		inProject("uninstall", "Remove them again", func(_ context.Context, h *here) error {
			err := h.uninstallHooks()
			if err == nil {
				say("removed boxenv's git hooks")
			}
			return err
		}),
		hookRunCommand(),
	)
	return cmd
}

var (
	errShared  = errors.New("its folder is outside this repository, so others may share it")
	errTracked = errors.New("changing it would show in `git status`")
)

// joinHook installs one hook, if that touches nothing but this repository's untracked files.
func (h here) joinHook(ctx context.Context, facts git.Facts, name string) error {
	dir := h.Host.Tree.Canonical(facts.HooksDir(h.Project.Dirs.Home))
	path := filepath.Join(dir, name)
	switch {
	case !hostfs.WithinAny(dir, h.Project.Trees()):
		return errShared
	case !hostfs.Within(dir, h.Project.Git.Common) && (facts.Tracks(h.relative(dir)) || !facts.Repo().Ignores(ctx, path)):
		return errTracked
	}
	return hooks.Install(path, plan.Self, h.install().Boxenv)
}

func (h *here) installHooks(ctx context.Context) error {
	facts := h.inspectBy(ctx, git.Offline)
	if facts.Config == nil {
		return errors.Join(errors.New("cannot install the git hooks"), facts.Err)
	}
	dir := h.Host.Tree.Canonical(facts.HooksDir(h.Project.Dirs.Home))
	if err := errors.Join(h.checkSelf(), h.recordHooks(dir)); err != nil {
		return err
	}
	var added []string
	for _, name := range hooks.Names() {
		path := filepath.Join(dir, name)
		had := hooks.Installed(path)
		err := h.joinHook(ctx, facts, name)
		switch {
		case err == nil && !had:
			added = append(added, name)
		case err == nil:
		case !errors.Is(err, errShared) && !errors.Is(err, errTracked) && !errors.Is(err, hooks.ErrForeign):
			return err
		case !had:
			say("left " + h.relative(path) + " alone: " + err.Error())
			hint("add this line to it: " + hooks.Line(name))
		}
	}
	if len(added) > 0 {
		say("installed the git hooks " + strings.Join(added, ", ") + " in " + h.relative(dir))
	}
	return nil
}

func (h *here) recordHooks(dir string) error {
	return h.Project.EditHooks(func(folders []project.HookFolder) []project.HookFolder {
		if slices.ContainsFunc(folders, func(folder project.HookFolder) bool { return string(folder.Path) == dir }) {
			return folders
		}
		return append(folders, project.HookFolder{Path: []byte(dir), Created: !h.Host.Tree.Exists(dir)})
	})
}

// renewHooks joins the hooks again after a hook manager has rewritten them. `status` reports what it cannot join.
func (h here) renewHooks(facts git.Facts) {
	if len(h.Project.Record.Hooks) == 0 || !facts.Complete {
		return
	}
	dir := h.Host.Tree.Canonical(facts.HooksDir(h.Project.Dirs.Home))
	for _, name := range hooks.Names() {
		if !hooks.Installed(filepath.Join(dir, name)) && h.recordHooks(dir) == nil {
			_ = h.joinHook(context.Background(), facts, name)
		}
	}
}

func (h *here) uninstallHooks() error {
	for _, folder := range h.Project.Record.Hooks {
		for _, name := range hooks.Names() {
			// lefthook and pre-commit keep the hook that they replace under these names.
			for _, suffix := range []string{"", ".old", ".legacy"} {
				if err := hooks.Uninstall(filepath.Join(string(folder.Path), name+suffix)); err != nil {
					return err
				}
			}
		}
		if folder.Created {
			_ = os.Remove(string(folder.Path)) // It stays if it has other hooks by now.
		}
	}
	return h.Project.EditHooks(func([]project.HookFolder) []project.HookFolder { return nil })
}
