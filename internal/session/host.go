package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
	"boxenv/internal/wall/bubblewrap"
	"boxenv/internal/wall/gvisor"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/githooks"
)

// This file finds what boxenv works with on the host: git, the wall, direnv, and its own program. Load the policy
// first, since that says in which folders a box could have planted a program.

// Git returns the host's git.
func (s *Session) Git() (git.Program, error) { return s.surveyor().Git() }

// Inspect gathers git's facts about the project's work tree.
func (s *Session) Inspect(ctx context.Context, program git.Program, verify gitinspect.Verify) gitfacts.Facts {
	return s.surveyor().Inspect(ctx, s.Project, program, verify)
}

// Hooks returns boxenv's git hooks in the project.
func (s *Session) Hooks() githooks.Hooks {
	return githooks.Hooks{Project: &s.Project, Boxenv: s.Install, BoxenvInBox: plan.Self}
}

// Wall returns what makes the project's boxes.
func (s *Session) Wall() (wall.Wall, error) {
	outer, err := s.bubblewrap()
	if err != nil {
		return outer, err
	}
	if !s.Policy.GVisor {
		return outer, nil
	}

	outer.Propagate = true
	runsc, err := s.FindProgram(s.HostSearch(), "runsc")
	return gvisor.Wall{Wall: outer, Runsc: s.Host.Tree.Canonical(runsc)}, err
}

func (s *Session) bubblewrap() (*bubblewrap.Wall, error) {
	program, err := s.FindProgram(s.HostSearch(), "bwrap")
	return &bubblewrap.Wall{Program: program, Project: s.Project}, err
}

// TryDirect returns why the kernel cannot bring a box's direct connections to boxenv, which it tries in an empty box.
// It returns nil if no box can be made at all, because a run gives the reason for that.
func (s *Session) TryDirect() error {
	box, ok := s.makeEmptyBox()
	if !ok {
		return nil
	}
	defer box.Close()
	return redirect.Namespace(box.Socket).Install()
}

// makeEmptyBox returns a box that is ready, has a network of its own, and runs nothing. The caller closes it.
func (s *Session) makeEmptyBox() (wall.Box, bool) {
	maker, err := s.bubblewrap()
	if err != nil {
		return nil, false
	}
	empty := s.Empty()
	empty.Net.Mode = netrule.None // With an open network, the box would share the host's.
	box, err := maker.Make(empty, os.Stderr)
	if err != nil {
		return nil, false
	}
	if err := box.Ready(); err != nil {
		box.Close()
		return nil, false
	}
	return box, true
}

// Install returns where boxenv's files for direnv and the shell go. Those name boxenv by its place on PATH if it has
// one, since that outlasts an upgrade.
func (s *Session) Install() envrc.Install {
	self := s.Host.Self
	onPath, ok := s.HostSearch().Find(filepath.Base(self))
	if ok && s.Host.Tree.Canonical(onPath) == self {
		self = onPath
	}
	return envrc.Install{Dir: s.Project.Dirs.Data, Boxenv: self}
}

// CheckSelf refuses to have the host run a boxenv that a box can write.
func (s *Session) CheckSelf() error {
	if hostfs.WithinAny(s.Host.Self, s.Writable()) {
		err := fmt.Errorf("a box could rewrite boxenv itself at %s", s.Host.Self)
		return ui.WithHint(err, "install it outside the project")
	}
	return nil
}

// Exports returns the .envrc that direnv has loaded, and the names of the variables that it has set. It returns none
// unless that .envrc is the project's.
func (s *Session) Exports() (file string, names []string, _ error) {
	dir, names, err := envrc.Exports(s.Host.Env)
	if dir == "" {
		return "", nil, nil
	}

	// After `cd other && claude`, the shell still has what it loaded in the folder before.
	dir = s.Host.Tree.Canonical(dir)
	isAboveUser := hostfs.Within(dir, s.Project.Root) && hostfs.Within(s.Host.Dir, dir)
	if dir != s.Project.Root && !isAboveUser {
		return "", nil, nil
	}
	return filepath.Join(dir, envrc.FileName), names, err
}
