// Package enrol puts boxenv's block into a project's .envrc and takes it out again: `init`, `deinit`, and the same
// for a new worktree.
//
// direnv runs an approved .envrc on the host, and a box may have written that file. So this package never has direnv
// approve of a line of which the user has not approved.
package enrol

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
	"boxenv/internal/workspace/git/gitinspect"
)

// Init enrols the project, and installs its git hooks. Unless net is empty, it also sets the mode of its network.
func Init(ctx context.Context, s *session.Session, net string) error {
	mode, err := policy.ParseNet(net)
	if net != "" && err != nil {
		return err
	}
	if err := s.Find(ctx, project.ToEnrol); err != nil {
		return err
	}
	s.Policy, err = policy.User(s.Project.Dirs)
	if err != nil {
		return err
	}
	file, err := ReadEnvrc(ctx, s, s.Project.Root)
	if err != nil {
		return err
	}

	if net != "" {
		if err := setNetwork(s, string(mode)); err != nil {
			return err
		}
	}
	changed, err := enrolTree(ctx, s, file)
	if err != nil {
		return err
	}

	// The project is enrolled by now, so the user is told that even if git is missing.
	program, gitErr := s.Git()
	facts := s.Inspect(ctx, program, gitinspect.Offline)
	sayEnrolled(s, file, changed, facts.Tracks(envrc.FileName))
	sayWhetherBoxed(s, file, changed)

	if s.Project.Git.Dir == "" {
		return nil
	}
	if gitErr != nil {
		return gitErr
	}
	return s.Hooks().Install(ctx, s.UI, facts)
}

// InstallHooks adds boxenv to the project's git hooks, and keeps the hooks that are there.
func InstallHooks(ctx context.Context, s *session.Session) error {
	program, err := s.Git()
	if err != nil {
		return err
	}
	if err := s.CheckSelf(); err != nil {
		return err
	}
	facts := s.Inspect(ctx, program, gitinspect.Offline)
	return s.Hooks().Install(ctx, s.UI, facts)
}

func setNetwork(s *session.Session, mode string) error {
	setMode := func(config configedit.Text) configedit.Text { return config.Set("net.mode", mode) }
	if err := configedit.Local(s.Project, setMode); err != nil {
		return err
	}
	s.Say("set this project's network to " + mode + ", in " + policy.LocalFile(s.Project))
	return nil
}

// enrolTree records the work tree and gives its .envrc the block. It reports whether that changed the file.
func enrolTree(ctx context.Context, s *session.Session, file Envrc) (changed bool, err error) {
	content, err := envrc.Add(file.Content)
	if err != nil {
		return false, err
	}
	if err := s.CheckSelf(); err != nil {
		return false, err
	}
	if err := file.direnv.CanLoad(ctx, s.Project.Root); err != nil {
		return false, err
	}

	// All that the block needs comes before .envrc itself, so that an `init` that is cut short can be run again.
	if err := envrc.WriteLibrary(envrc.ConfigDir(s.Host.Env), file.Content); err != nil {
		return false, err
	}
	if err := s.Install().WriteLoader(s.Policy.Agents); err != nil {
		return false, err
	}
	if err := s.Project.Enrol(!file.exists); err != nil {
		return false, err
	}
	if s.Project.CreatedEnvrc() && s.Project.Git.Dir != "" {
		if err := s.Project.Git.Exclude(envrc.FileName); err != nil {
			return false, err
		}
	}
	if err := file.rewrite(ctx, content); err != nil {
		return false, err
	}

	if _, err := wrappers.Refresh(s); err != nil {
		return false, err
	}
	return content != file.Content, nil
}

// sayEnrolled says what `init` has done. file is the .envrc as it was before.
func sayEnrolled(s *session.Session, file Envrc, changed, tracked bool) {
	if changed {
		s.Say("enrolled " + s.Project.Root)
	} else {
		s.Say(s.Project.Root + " is enrolled already")
	}
	if changed && tracked {
		s.Say(".envrc is tracked, so commit and push it before a run may write")
	}

	above := envrcAbove(s)
	if above != "" && !file.exists {
		s.Say(fmt.Sprintf(
			"direnv now loads this .envrc instead of %s; to load both, put `source_up` before the block", above))
	}
}

// envrcAbove returns the path of the nearest .envrc in a folder above the project, or "".
func envrcAbove(s *session.Session) string {
	dir := s.Project.Root
	for dir != "/" {
		dir = filepath.Dir(dir)
		path := filepath.Join(dir, envrc.FileName)
		if s.Host.Tree.Exists(path) {
			return path
		}
	}
	return ""
}

// sayWhetherBoxed says whether typing an agent's name now runs it in a box, and if not, what is missing.
func sayWhetherBoxed(s *session.Session, file Envrc, changed bool) {
	agents := strings.Join(s.Policy.Agents, " and ")
	shell := wrappers.UserShell(s)
	direnvLoadsIt := !file.awaitsApproval() && shell.HasDirenvHook()

	switch {
	case direnvLoadsIt:
		if changed {
			s.Say("from your next prompt, typing " + agents + " here runs them in a box; `boxenv doctor` checks that")
		}
	case wrappers.ShimsAreOnPath(s):
		s.Say("boxenv's hook boxes " + agents + " in this shell; " +
			"direnv does not load this .envrc yet, and `boxenv doctor` says why")
	case file.awaitsApproval():
		s.Say("direnv does not trust this .envrc, so " + agents + " are NOT boxed yet")
		s.Hint("read it, then run `direnv allow`")
	default:
		s.Say("direnv's hook is not in your shell's start-up file; without it, " + agents + " are NOT boxed")
		s.Hint(shell.DirenvHookFix())
	}
}
