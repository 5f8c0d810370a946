// Package setup is boxenv's place in the user's projects and shell: enrolling, the wrappers, the git hooks,
// and the commands that look after all that.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/workspace/git/gitinspect"
)

// Setup is a session that changes or examines the set-up.
type Setup struct{ *session.Session }

// Of returns the set-up as a session sees it.
func Of(s *session.Session) Setup { return Setup{s} }

// envrcFile is a project's .envrc as it was found.
type envrcFile struct {
	path    string
	content string
	exists  bool
	allowed bool
	direnv  envrc.Direnv
}

func (s Setup) readEnvrc(ctx context.Context, root string) (envrcFile, error) {
	direnv, err := s.FindProgram(s.HostSearch(), "direnv")
	f := envrcFile{path: filepath.Join(root, envrc.FileName), direnv: envrc.Direnv(direnv)}
	if err != nil {
		return f, err
	}
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	data, err := store.Read(os.OpenFile, f.path, text.MaxFile)
	if err != nil {
		return f, err
	}
	f.content, f.exists = string(data), true
	f.allowed, err = f.direnv.Allowed(ctx, root)
	return f, err
}

// rewrite saves content. It approves no line that the user has not approved.
func (f envrcFile) rewrite(ctx context.Context, content string) error {
	if f.exists && content == f.content {
		return nil
	}
	if err := boundary.CheckWay(f.path); err != nil {
		return ui.WithHint(fmt.Errorf("not changing %s: %w", f.path, err),
			"if you made that link, replace it with a file that has `source_env` and the target's path")
	}
	if err := store.Write(f.path, []byte(content), 0o644); err != nil || f.exists && !f.allowed {
		return err
	}
	return f.direnv.Allow(ctx, filepath.Dir(f.path))
}

// Init enrols the project. With net, it also sets its network.
func (s Setup) Init(ctx context.Context, net string) error {
	mode, err := policy.ParseNet(net)
	if net != "" && err != nil {
		return err
	}
	if err := s.Find(ctx, project.ToEnrol); err != nil {
		return err
	}
	if s.Policy, err = policy.User(s.Project.Dirs); err != nil {
		return err
	}
	file, err := s.readEnvrc(ctx, s.Project.Root)
	if err != nil {
		return err
	}
	if net != "" {
		set := func(config policy.Text) policy.Text { return config.Set("net.mode", string(mode)) }
		if err := policy.EditLocal(s.Project, set); err != nil {
			return err
		}
		s.Say("set this project's network to " + string(mode) + ", in " + policy.LocalFile(s.Project))
	}
	changed, err := s.enrolEnvrc(ctx, file)
	if err != nil {
		return err
	}
	program, err := s.Git()
	facts := s.Inspect(ctx, program, gitinspect.Offline)
	if s.reportEnrolment(file, changed, facts.Tracks(envrc.FileName)); s.Project.Git.Dir == "" {
		return nil
	}
	if err != nil {
		return err
	}
	return s.Hooks().Install(ctx, s.UI, facts)
}

// enrolEnvrc records the work tree and gives its .envrc the block. It reports whether that changed the file.
func (s Setup) enrolEnvrc(ctx context.Context, file envrcFile) (bool, error) {
	content, err := envrc.Add(file.content)
	if err != nil {
		return false, err
	}
	if err := s.CheckSelf(); err != nil {
		return false, err
	}
	if err := file.direnv.CanLoad(ctx, s.Project.Root); err != nil {
		return false, err
	}
	if err := envrc.WriteLibrary(envrc.ConfigDir(s.Host.Env), file.content); err != nil {
		return false, err
	}
	// .envrc comes last, so that an init that is cut short can be run again.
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
	_, err = s.RefreshWrappers()
	return content != file.content, err
}

func (s Setup) reportEnrolment(file envrcFile, changed, tracked bool) {
	agents := strings.Join(s.Policy.Agents, " and ")
	if changed {
		s.Say("enrolled " + s.Project.Root)
	} else {
		s.Say(s.Project.Root + " is enrolled already")
	}
	if changed && tracked {
		s.Say(".envrc is tracked, so commit and push it before a run may write")
	}
	if above := s.envrcAbove(); above != "" && !file.exists {
		s.Say(fmt.Sprintf("direnv now loads this .envrc instead of %s; to load both, put `source_up` before the block", above))
	}
	switch {
	case s.secondLayer() && (file.exists && !file.allowed || !s.direnvHooked()):
		s.Say("boxenv's hook boxes " + agents + " in this shell; direnv does not load this .envrc yet, and `boxenv doctor` says why")
	case file.exists && !file.allowed:
		s.Say("direnv does not trust this .envrc, so " + agents + " are NOT boxed yet")
		s.Hint("read it, then run `direnv allow`")
	case !s.direnvHooked():
		s.Say("direnv's hook is not in your shell's start-up file; without it, " + agents + " are NOT boxed")
		s.Hint(s.hookFix())
	case changed:
		s.Say("from your next prompt, typing " + agents + " here runs them in a box; `boxenv doctor` checks that")
	}
}

func (s Setup) envrcAbove() string {
	for dir := s.Project.Root; dir != "/"; {
		dir = filepath.Dir(dir)
		if path := filepath.Join(dir, envrc.FileName); s.Host.Tree.Exists(path) {
			return path
		}
	}
	return ""
}
