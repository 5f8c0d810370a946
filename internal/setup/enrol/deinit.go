package enrol

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"boxenv/envrc"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

// stateIsKept ends the message of a `deinit` that deletes nothing.
const stateIsKept = "; its keys and history are kept"

// Deinit undoes Init.
func Deinit(ctx context.Context, s *session.Session) error {
	return deinit(ctx, s, stateIsKept)
}

// DeinitAll undoes Init in every work tree. A failure in one does not keep the others enrolled.
func DeinitAll(ctx context.Context, s *session.Session) error {
	trees := s.Project.Dirs.Trees()
	anyEnrolled := slices.ContainsFunc(trees, func(t project.Tree) bool { return t.Enrolled })
	if !anyEnrolled {
		s.Say("no project is enrolled")
	}
	return deinitEach(ctx, s, trees, stateIsKept)
}

// DeinitForPurge is like DeinitAll for some work trees whose state is about to be deleted.
func DeinitForPurge(ctx context.Context, s *session.Session, trees []project.Tree) error {
	return deinitEach(ctx, s, trees, "")
}

func deinitEach(ctx context.Context, s *session.Session, trees []project.Tree, note string) error {
	var failures []error
	for _, tree := range trees {
		if err := deinitTree(ctx, s, tree, note); err != nil {
			failures = append(failures, fmt.Errorf("%s is still enrolled: %w", tree.Root, err))
		}
	}
	return errors.Join(failures...)
}

func deinitTree(ctx context.Context, s *session.Session, tree project.Tree, note string) error {
	there := s.At(tree.Root)
	there.Project = tree.Project(s.Project.Dirs)

	switch {
	case tree.Enrolled && tree.Gone:
		s.Say(tree.Root + " is gone; if it has only moved, run `boxenv deinit` there")
		return there.Project.Withdraw()
	case tree.Enrolled:
		return deinit(ctx, there, note)
	case tree.Gone || tree.Root == "":
		return nil
	}

	// A project that is not enrolled can still have hooks, from `boxenv hooks install`.
	isProject := there.Locate(project.Find) == nil
	record := there.Project.Record
	if isProject && len(record.Hooks) > 0 && !record.Enrolled() {
		return there.Hooks().Uninstall()
	}
	return nil
}

// deinit withdraws the session's work tree. note ends the message that says so.
func deinit(ctx context.Context, s *session.Session, note string) error {
	if err := s.Find(ctx, project.ToEnrol); err != nil {
		return err
	}
	file, err := ReadEnvrc(ctx, s, s.Project.Root)
	if err != nil {
		return err
	}
	content, err := envrc.Remove(file.Content)
	if err != nil {
		return err
	}
	if content == file.Content && !s.Project.Record.Enrolled() {
		s.Say(s.Project.Root + " is not enrolled; nothing to change")
		return nil
	}

	if err := restoreEnvrc(ctx, s, file, content); err != nil {
		return err
	}
	if isLastToNeedExclusion(s.Project) {
		if err := s.Project.Git.Unexclude(envrc.FileName); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(s.Install().Wrappers(s.Project.TreeID())); err != nil {
		return err
	}
	if err := s.Project.Withdraw(); err != nil {
		return err
	}

	// Worktrees share the hooks, so a linked one leaves them to the others that are enrolled.
	othersNeedHooks := s.Project.Git.Linked() && s.Project.Record.Enrolled()
	if !othersNeedHooks {
		if err := s.Hooks().Uninstall(); err != nil {
			return err
		}
	}
	s.Say("agents in " + s.Project.Root + " now run WITHOUT a box" + note)
	return nil
}

// restoreEnvrc gives .envrc the content that it has without the block, or removes it if it is boxenv's own.
//
// direnv's approval of the old content goes only once the file has changed. If it went first and the change failed,
// the project would still be enrolled, but its agents would run with no box.
func restoreEnvrc(ctx context.Context, s *session.Session, file Envrc, content string) error {
	if s.Project.CreatedEnvrc() && content == "" {
		if err := store.Remove(file.path()); err != nil {
			return err
		}
		return envrc.Forget(s.Host.Env, s.Project.Root, nil)
	}

	if content == file.Content {
		return nil
	}
	if err := file.rewrite(ctx, content); err != nil {
		return err
	}
	return envrc.Forget(s.Host.Env, s.Project.Root, &file.Content)
}

// isLastToNeedExclusion reports whether this is the only work tree for which `init` has had git ignore .envrc.
// Worktrees share one exclude file.
func isLastToNeedExclusion(p project.Project) bool {
	if !p.CreatedEnvrc() || p.Git.Dir == "" {
		return false
	}
	for _, other := range p.Record.Trees {
		if other.CreatedEnvrc && string(other.Root) != p.Root {
			return false
		}
	}
	return true
}
