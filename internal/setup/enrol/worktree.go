package enrol

import (
	"context"
	"errors"

	"boxenv/envrc"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/session/survey"
)

// Worktree enrols a worktree that git has just made, if its project is enrolled. It runs in git's post-checkout hook
// and never fails the checkout, but it says so if the worktree is left without wrappers.
func Worktree(ctx context.Context, s *session.Session) {
	if err := s.Find(ctx, project.ToEnrol); err != nil {
		return
	}
	if !s.Project.Git.Linked() || !s.Project.Record.Enrolled() {
		return
	}

	if err := enrolLikeSiblings(ctx, s); err != nil {
		s.Say("agents in " + s.Project.Root + " are NOT boxed: " + err.Error())
		s.Hint("run `boxenv init` there")
		return
	}
	s.Say("enrolled " + s.Project.Root)
}

func enrolLikeSiblings(ctx context.Context, s *session.Session) error {
	// direnv may still approve of an earlier work tree that was at this path.
	if err := envrc.Forget(s.Host.Env, s.Project.Root, nil); err != nil {
		return err
	}
	userPolicy, err := policy.User(s.Project.Dirs)
	if err != nil {
		return err
	}
	s.Policy = userPolicy

	file, err := ReadEnvrc(ctx, s, s.Project.Root)
	if err != nil {
		return err
	}
	if file.exists {
		if err := allowCheckedOut(ctx, s, file); err != nil {
			return err
		}
	}

	_, err = enrolTree(ctx, s, file)
	return err
}

// allowCheckedOut has direnv trust a .envrc that came with the checkout. A box may have made that commit. So the user
// must have allowed the same text in another work tree, and all that it loads must be as it is there.
func allowCheckedOut(ctx context.Context, s *session.Session, file Envrc) error {
	if !file.EndsWithBlock() {
		return errors.New("its .envrc is tracked, and does not end with boxenv's block")
	}
	if err := checkAgainstSiblings(ctx, s, file.Content); err != nil {
		return err
	}
	return file.Allow(ctx)
}

// checkAgainstSiblings returns nil if direnv would run nothing here that it may not run in one of the other work
// trees. content is that of this work tree's .envrc.
func checkAgainstSiblings(ctx context.Context, s *session.Session, content string) error {
	loads, err := s.Install().Loads()
	if err != nil {
		return err
	}
	root := s.Project.Root
	inputs := envrc.ReadsWith(root, "", survey.LoadsOf(s.Project, loads))
	if inputs.Incomplete {
		return errors.New(
			"its .envrc works out which files to load, and direnv has not loaded it in another work tree yet")
	}

	search := s.HostSearch()
	hostHas := func(program string) bool {
		_, found := search.Find(program)
		return found
	}

	objection := errors.New("its .envrc differs from the one that you have allowed")
	for _, tree := range s.Project.Record.Trees {
		sibling := string(tree.Root)
		if sibling == root || !isAllowedIn(ctx, s, sibling, content) {
			continue
		}
		different := inputs.Difference(root, sibling, hostHas)
		if different == "" {
			return nil
		}
		objection = errors.New("direnv would load " + s.Project.Relative(different) + ", which is not as in " +
			sibling + "; read it before you allow that")
	}
	return objection
}

// isAllowedIn reports whether a work tree has a .envrc with this content, of which the user has approved.
func isAllowedIn(ctx context.Context, s *session.Session, root, content string) bool {
	file, err := ReadEnvrc(ctx, s, root)
	return err == nil && file.Allowed && file.Content == content
}
