// Package githooks installs boxenv's git hooks in a project, and removes them again. The hooks' text and checks are
// in the public package hooks. This package decides where a hook may be written: never in a folder that other
// repositories may share, and never where the change would show in `git status`.
package githooks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"boxenv/envrc"
	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// Hooks manages the git hooks of one project.
type Hooks struct {
	Project *project.Project

	// Boxenv returns the installation whose program a hook calls on the host. It is asked only when a hook is written.
	Boxenv func() envrc.Install

	// BoxenvInBox is the path of the program that a hook calls inside a box.
	BoxenvInBox string
}

// These errors say why a hook is left alone.
var (
	errShared  = errors.New("its folder is outside this repository, so others may share it")
	errTracked = errors.New("changing it would show in `git status`")
)

// isLeftAlone reports whether err means that a hook is not ours to change, rather than that writing it failed.
func isLeftAlone(err error) bool {
	return errors.Is(err, errShared) || errors.Is(err, errTracked) || errors.Is(err, hooks.ErrForeign)
}

// Install adds every hook that it may. It tells the user which it has added, and which they have to add themselves.
func (h Hooks) Install(ctx context.Context, u ui.UI, facts gitfacts.Facts) error {
	if facts.Config == nil {
		return errors.Join(errors.New("cannot install the git hooks"), facts.Err)
	}

	dir := h.dir(facts)
	if err := h.recordFolder(dir); err != nil {
		return err
	}

	var added []string
	for _, name := range hooks.Names() {
		path := filepath.Join(dir, name)
		wasInstalled := hooks.Installed(path)

		err := h.installOne(ctx, facts, name)
		if err != nil && !isLeftAlone(err) {
			return err
		}
		if wasInstalled {
			continue
		}
		if err != nil {
			u.Say("left " + h.Project.Relative(path) + " alone: " + err.Error())
			u.Hint("add this line to it: " + hooks.Line(name))
			continue
		}
		added = append(added, name)
	}

	if (hostfs.Tree{}).Exists(filepath.Join(h.Project.Root, ".jj")) {
		u.Say("jj runs no git hooks, so `jj commit` and `jj git push` are NOT checked for your keys")
	}
	if len(added) > 0 {
		u.Say("installed the git hooks " + strings.Join(added, ", ") + " in " + h.Project.Relative(dir))
	}
	return nil
}

// Renew installs the hooks again after a hook manager has rewritten them. It does nothing in a project that never had
// them. A failure is dropped, because `boxenv status` reports each hook that is missing.
func (h Hooks) Renew(ctx context.Context, facts gitfacts.Facts) {
	if len(h.Project.Record.Hooks) == 0 || !facts.Complete {
		return
	}

	dir := h.dir(facts)
	for _, name := range hooks.Names() {
		if hooks.Installed(filepath.Join(dir, name)) {
			continue
		}
		if err := h.recordFolder(dir); err != nil {
			continue // Uninstall would not find a hook in a folder that is not recorded.
		}
		_ = h.installOne(ctx, facts, name)
	}
}

// dir returns the folder in which git now expects the project's hooks.
func (h Hooks) dir(facts gitfacts.Facts) string {
	return hostfs.Tree{}.Canonical(facts.HooksDir(h.Project.Dirs.Home))
}

// installOne installs a hook, if that touches nothing but this repository's git folder or its ignored files.
func (h Hooks) installOne(ctx context.Context, facts gitfacts.Facts, name string) error {
	dir := h.dir(facts)
	path := filepath.Join(dir, name)

	if !hostfs.WithinAny(dir, h.Project.Trees()) {
		return errShared
	}
	if !hostfs.Within(dir, h.Project.Git.Common) {
		if facts.Tracks(h.Project.Relative(dir)) || !git.RepoOf(facts).Ignores(ctx, path) {
			return errTracked
		}
	}
	return hooks.Install(path, h.BoxenvInBox, h.Boxenv().Boxenv)
}

// recordFolder notes in the project's record that dir gets hooks, and whether boxenv is the one to create it.
func (h Hooks) recordFolder(dir string) error {
	return h.Project.EditHooks(func(folders []project.HookFolder) []project.HookFolder {
		for _, folder := range folders {
			if string(folder.Path) == dir {
				return folders
			}
		}
		exists := hostfs.Tree{}.Exists(dir)
		return append(folders, project.HookFolder{Path: []byte(dir), Created: !exists})
	})
}

// Uninstall takes the hooks out of every folder that has had them.
func (h Hooks) Uninstall() error {
	lfsObjects := hostfs.Tree{}.List(filepath.Join(h.Project.Git.Common, "lfs/objects"))
	usesLFS := len(lfsObjects) > 0

	for _, folder := range h.Project.Record.Hooks {
		if err := uninstallFrom(folder, usesLFS); err != nil {
			return err
		}
	}
	return h.Project.EditHooks(func([]project.HookFolder) []project.HookFolder { return nil })
}

// lfsHook is a pre-push hook that Git LFS knows as an earlier one of its own, and so replaces with its current one.
const lfsHook = "#!/bin/sh\ngit lfs pre-push \"$@\"\n"

func uninstallFrom(folder project.HookFolder, usesLFS bool) error {
	dir := string(folder.Path)

	// A pre-push hook that boxenv has created also does the work of Git LFS's. Without one in its place, a push would
	// no longer upload the large files.
	prePush := filepath.Join(dir, hooks.PrePush)
	if usesLFS && hooks.Created(prePush) {
		if err := store.Write(prePush, []byte(lfsHook), 0o755); err != nil {
			return err
		}
	}

	for _, name := range hooks.Names() {
		// The hook managers lefthook and pre-commit keep the hook that they replace under these names.
		for _, suffix := range []string{"", ".old", ".legacy"} {
			if err := hooks.Uninstall(filepath.Join(dir, name+suffix)); err != nil {
				return err
			}
		}
	}

	if folder.Created {
		_ = os.Remove(dir) // The folder stays if it has other hooks by now.
	}
	return nil
}
