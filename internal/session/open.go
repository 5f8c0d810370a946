package session

import (
	"context"

	"boxenv/envrc"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// This file gives a session its project and its policy.

// Finder finds the project that a folder belongs to. It is project.Find or project.ToEnrol.
type Finder func(project.Dirs, string) (project.Project, error)

// Locate finds the project, for a command that runs no git there. With an error, the session keeps whatever the finder
// could tell.
func (s *Session) Locate(find Finder) error {
	dirs := s.Project.Dirs
	found, err := find(dirs, s.Host.Dir)
	s.Project = found
	s.Project.Dirs = dirs
	return err
}

// Find finds the project, and has the guard finish its work for any run there that was killed. After that, git may be
// run in the project.
func (s *Session) Find(ctx context.Context, find Finder) error {
	// The guard comes even if no project is found, because a killed box may have broken .git.
	notFound := s.Locate(find)
	acted, guardErr := s.surveyor().FinishKilled(ctx, s.Host.Dir)
	if acted {
		notFound = s.Locate(find)
	}
	if guardErr != nil {
		return guardErr
	}

	if notFound == nil {
		return s.checkMoved(s.Project)
	}
	// A project that has no git folder is known by its path, so after a rename only its .envrc shows where it is.
	moved, _ := project.ToMove(s.Project.Dirs, s.Host.Dir)
	if moved.Root != "" && envrc.HasBlock(moved.Root) {
		if err := s.checkMoved(moved); err != nil {
			return err
		}
	}
	return notFound
}

// findForRun is Find for a run, and for whatever tells what a run would be. It refuses a project that can have none.
func (s *Session) findForRun(ctx context.Context) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	return s.Project.CheckRunnable()
}

// checkMoved says so if a project seems to have been renamed. It is an error if its move is not finished.
func (s *Session) checkMoved(p project.Project) error {
	if err := p.CheckMove(""); err != nil {
		return err
	}
	if from := p.MovedFrom(); from != "" {
		s.Say("this project seems to have moved from " + from + ", and what is kept for it has not")
		s.Hint("run " + project.MoveCommand(from))
	}
	return nil
}

// Open finds the project and loads its policy, for a command that starts no box.
func (s *Session) Open(ctx context.Context) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	skipped, err := s.loadPolicyOrOwn()
	if err != nil {
		return err
	}
	if skipped != nil {
		s.Say("going on with your own settings alone: " + skipped.Error())
	}

	s.Warn(s.surveyor().HoldReturned(s.Project)) // Undo and review have to work even if this fails.
	return nil
}

// CheckWorkTree holds what the user's own git has brought in from a box's commit. It is called after a checkout, and
// before direnv loads the project, because direnv asks about a changed file only if that is .envrc.
func (s *Session) CheckWorkTree(ctx context.Context) error {
	isFound := s.Locate(project.Find) == nil
	if _, err := s.surveyor().FinishKilled(ctx, s.Host.Dir); err != nil {
		return err
	}
	if !isFound {
		return nil // The next command says why, and so does the block in .envrc.
	}

	// The same checkout may have brought a .boxenv.toml that is not approved. The next launch says so.
	if _, err := s.loadPolicyOrOwn(); err != nil {
		return err
	}
	return s.surveyor().HoldReturned(s.Project)
}

// loadPolicy loads the whole policy. With an error, the session has as much of it as could be read.
func (s *Session) loadPolicy(flags policy.Flags) error {
	var err error
	s.Policy, err = policy.Load(s.Project, flags)
	return err
}

// loadPolicyOrOwn loads the policy, or if that fails, the user's own settings alone. A mistake in those is an error.
// But a box can break the project's config, and that must not keep the guard from working or a run from being undone.
// skipped is why the whole policy could not be loaded.
func (s *Session) loadPolicyOrOwn() (skipped, _ error) {
	skipped = s.loadPolicy(policy.Flags{})
	if skipped == nil {
		return nil, nil
	}

	own, err := policy.Own(s.Project)
	// If the project asks for its keys to be sealed, none is stored plain just because its config has a problem.
	own.SealKeys = own.SealKeys || s.Policy.SealKeys
	s.Policy = own
	return skipped, err
}
