// Package session is a run from start to end, and what the user does about it afterwards: diff, undo, apply
// and review. It asks and prints only through a ui.Console, so the command line, the page and tests share it.
package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/host"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session/control"
	"boxenv/internal/session/failure"
	"boxenv/internal/wall"
	"boxenv/internal/wall/bubblewrap"
	"boxenv/internal/wall/gvisor"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// Session is one command's view of the host, a project and its policy.
type Session struct {
	plan.Inputs
	ui.UI

	Detached bool // nothing that it starts may ask on the terminal
	// Describe tells a box of itself, in JSON.
	Describe func(s *Session, run string, now Preview, call hostcall.Call) ([]byte, error)
}

// InBox does not go by the variable BOXENV, which a .env file could set on the host.
func InBox() bool { return hostfs.Tree{}.Exists(guest.Root() + plan.Self) }

// New looks at the host from a folder. It has no project yet.
func New(console ui.Console, dir string) (_ *Session, err error) {
	if InBox() {
		return nil, ui.WithHint(errors.New("this is already a box"), "run boxenv on the host")
	}
	s := &Session{UI: ui.UI{Console: console}}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("cannot find the working directory: %w", err)
	}
	if s.Project.Dirs, err = project.UserDirs(); err != nil {
		return nil, err
	}
	s.Host, err = host.This(s.Project.Dirs.State, dir)
	return s, err
}

// Finder is project.Find or project.ToEnrol.
type Finder func(project.Dirs, string) (project.Project, error)

// Locate finds the project, for a command that runs no git there.
func (s *Session) Locate(find Finder) (err error) {
	dirs := s.Project.Dirs
	s.Project, err = find(dirs, s.Host.Dir)
	s.Project.Dirs = dirs
	return err
}

// Find is Locate, after the guard has finished its work for any of the project's runs that was killed.
func (s *Session) Find(ctx context.Context, find Finder) error {
	notFound := s.Locate(find)
	acted, err := s.finishKilled(ctx, s.Host.Dir)
	if acted {
		notFound = s.Locate(find) // The guard may have put .git right.
	}
	if err != nil {
		return err
	}
	if err := s.checkMoved(notFound); err != nil {
		return err
	}
	return notFound
}

// finishKilled comes before git is run in dir.
func (s *Session) finishKilled(ctx context.Context, dir string) (acted bool, _ error) {
	outcomes, err := journal.Recover(ctx, s.Project, dir)
	for _, outcome := range outcomes {
		if !outcome.Changes.Empty() || len(outcome.Held)+len(outcome.Pipes)+len(outcome.Lost) > 0 {
			s.Say("an earlier run in " + outcome.Root + " was cut short")
			s.report(outcome)
		}
	}
	return len(outcomes) > 0, err
}

// Open finds the project and loads its policy, for a command that starts no box.
// A mistake in the user's own config is an error, but the project's must not keep a run from being undone.
func (s *Session) Open(ctx context.Context) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	var problem error
	s.Policy, problem = policy.Load(s.Project, policy.Flags{})
	if problem != nil {
		own, err := policy.Own(s.Project)
		own.SealKeys = own.SealKeys || s.Policy.SealKeys
		s.Policy = own
		if err != nil {
			return err
		}
		s.Say("going on with your own settings alone: " + problem.Error())
	}
	s.Warn(s.holdReturned(s.Project)) // Undo and review have to work even if this fails.
	return nil
}

// Git returns the host's git. Call it once the policy is loaded.
func (s *Session) Git() (git.Program, error) {
	path, err := s.FindProgram(s.HostSearch(), "git")
	return git.Program{Path: path, Distrust: s.Untrusted(), Detached: s.Detached}, err
}

// Inspect gathers the facts about the work tree.
func (s *Session) Inspect(ctx context.Context, program git.Program, verify gitinspect.Verify) gitfacts.Facts {
	return s.inspect(ctx, s.Project, program, verify)
}

func (s *Session) inspect(ctx context.Context, p project.Project, program git.Program, verify gitinspect.Verify) gitfacts.Facts {
	repo := program.Repo(p.Layout())
	doubts, err := journal.Doubts(p)
	if err != nil {
		return gitfacts.Facts{Layout: repo.Layout, Err: err}
	}
	doubts.Objection, doubts.Notes = s.objection, Mirrors(s.Project.State())
	facts := gitinspect.Inspect(ctx, repo, verify, doubts)
	_ = journal.Confirm(p, doubts, facts) // If this fails, the remote is only asked again.
	return facts
}

// Wall returns what makes the project's boxes.
func (s *Session) Wall() (wall.Wall, error) {
	outer, err := s.bubblewrap()
	if err != nil || !s.Policy.GVisor {
		return outer, err
	}
	outer.Propagate = true
	runsc, err := s.FindProgram(s.HostSearch(), "runsc")
	return gvisor.Wall{Wall: outer, Runsc: s.Host.Tree.Canonical(runsc)}, err
}

func (s *Session) bubblewrap() (*bubblewrap.Wall, error) {
	program, err := s.FindProgram(s.HostSearch(), "bwrap")
	return &bubblewrap.Wall{Program: program, Project: s.Project}, err
}

// Vault holds the project's keys.
func (s *Session) Vault() keys.Vault { return VaultOf(s.Project) }

// VaultOf holds another project's.
func VaultOf(p project.Project) keys.Vault {
	prefer := keys.Kind(strings.ToLower(os.Getenv("BOXENV_KEYSTORE")))
	return keys.Vault{Dir: p.Dirs.Keys(), Project: p.ID(), Prefer: prefer}
}

// Install names boxenv by its place on PATH if it has one, since that outlasts an upgrade.
func (s *Session) Install() envrc.Install {
	self := s.Host.Self
	if path, ok := s.HostSearch().Find(filepath.Base(self)); ok && s.Host.Tree.Canonical(path) == self {
		self = path
	}
	return envrc.Install{Dir: s.Project.Dirs.Data, Boxenv: self}
}

// CheckSelf refuses to have the host run a boxenv that a box can write.
func (s *Session) CheckSelf() error {
	if hostfs.WithinAny(s.Host.Self, s.Writable()) {
		return ui.WithHint(fmt.Errorf("a box could rewrite boxenv itself at %s", s.Host.Self), "install it outside the project")
	}
	return nil
}

// Name spells a path from the project's root, if it lies in the project or in files.write.
func (s *Session) Name(path string) string {
	if !hostfs.WithinAny(path, s.Project.Trees()) && hostfs.WithinAny(path, s.Writable()) {
		path, _ = filepath.Rel(s.Project.Root, path)
	}
	return s.Project.Relative(path)
}

// Warn shows an error with its next step. It does nothing if the error is nil.
func (s *Session) Warn(err error) { failure.Warn(s.UI, err) }

// Runs returns the user's runs that are under way in other processes.
func (s *Session) Runs() control.Runs { return control.Runs{UI: s.UI, Dirs: s.Project.Dirs} }
