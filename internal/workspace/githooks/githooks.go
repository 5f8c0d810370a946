// Package githooks keeps boxenv's git hooks in a project.
package githooks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/envrc"
	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
)

// Hooks are those of one project.
type Hooks struct {
	Project *project.Project
	Boxenv  func() envrc.Install // names the program that they call on the host
}

func (h Hooks) dir(facts git.Facts) string {
	return hostfs.Tree{}.Canonical(facts.HooksDir(h.Project.Dirs.Home))
}

var (
	errShared  = errors.New("its folder is outside this repository, so others may share it")
	errTracked = errors.New("changing it would show in `git status`")
)

// join installs one hook, if that touches nothing but this repository's untracked files.
func (h Hooks) join(ctx context.Context, facts git.Facts, name string) error {
	dir := h.dir(facts)
	path := filepath.Join(dir, name)
	switch {
	case !hostfs.WithinAny(dir, h.Project.Trees()):
		return errShared
	case !hostfs.Within(dir, h.Project.Git.Common) && (facts.Tracks(h.Project.Relative(dir)) || !facts.Repo().Ignores(ctx, path)):
		return errTracked
	}
	return hooks.Install(path, plan.Self, h.Boxenv().Boxenv)
}

// Install says what it has added, and what it has left alone.
func (h Hooks) Install(ctx context.Context, u ui.UI, facts git.Facts) error {
	if facts.Config == nil {
		return errors.Join(errors.New("cannot install the git hooks"), facts.Err)
	}
	dir := h.dir(facts)
	if err := h.record(dir); err != nil {
		return err
	}
	var added []string
	for _, name := range hooks.Names() {
		path := filepath.Join(dir, name)
		had := hooks.Installed(path)
		err := h.join(ctx, facts, name)
		switch {
		case err == nil && !had:
			added = append(added, name)
		case err == nil:
		case !errors.Is(err, errShared) && !errors.Is(err, errTracked) && !errors.Is(err, hooks.ErrForeign):
			return err
		case !had:
			u.Say("left " + h.Project.Relative(path) + " alone: " + err.Error())
			u.Hint("add this line to it: " + hooks.Line(name))
		}
	}
	if (hostfs.Tree{}).Exists(filepath.Join(h.Project.Root, ".jj")) {
		u.Say("jj runs no git hooks, so `jj commit` and `jj git push` are NOT checked for your keys")
	}
	if len(added) > 0 {
		u.Say("installed the git hooks " + strings.Join(added, ", ") + " in " + h.Project.Relative(dir))
	}
	return nil
}

func (h Hooks) record(dir string) error {
	return h.Project.EditHooks(func(folders []project.HookFolder) []project.HookFolder {
		if slices.ContainsFunc(folders, func(folder project.HookFolder) bool { return string(folder.Path) == dir }) {
			return folders
		}
		return append(folders, project.HookFolder{Path: []byte(dir), Created: !hostfs.Tree{}.Exists(dir)})
	})
}

// Renew joins the hooks again after a hook manager has rewritten them. `status` reports what it cannot join.
func (h Hooks) Renew(ctx context.Context, facts git.Facts) {
	if len(h.Project.Record.Hooks) == 0 || !facts.Complete {
		return
	}
	dir := h.dir(facts)
	for _, name := range hooks.Names() {
		if !hooks.Installed(filepath.Join(dir, name)) && h.record(dir) == nil {
			_ = h.join(ctx, facts, name)
		}
	}
}

// lfsHook is a text that Git LFS knows as an earlier one of its own, and so replaces with its current one.
const lfsHook = "#!/bin/sh\ngit lfs pre-push \"$@\"\n"

// Uninstall undoes Install. Where our pre-push has stood in for that of Git LFS, it leaves that one.
func (h Hooks) Uninstall() error {
	usesLFS := len(hostfs.Tree{}.List(filepath.Join(h.Project.Git.Common, "lfs/objects"))) > 0
	for _, folder := range h.Project.Record.Hooks {
		if path := filepath.Join(string(folder.Path), hooks.PrePush); usesLFS && hooks.Created(path) {
			if err := store.Write(path, []byte(lfsHook), 0o755); err != nil {
				return err
			}
		}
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
