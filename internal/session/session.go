// Package session takes one run from its start to its end. Begin with Run, in run.go.
//
// It joins the parts that decide (the policy, the gate and the plan) to the parts that act (the wall, the network and
// the guard). It gives no access of its own accord: a box gets what gate.Decide and plan.Build have returned, and later
// only what the user grants it. It asks and prints through a ui.Console, so the command line, the page and the tests
// share it.
package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/history"
	"boxenv/internal/host"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/session/control"
	"boxenv/internal/session/failure"
	"boxenv/internal/session/notice"
	"boxenv/internal/session/survey"
)

// Session is one command's view of the host, a project and its policy. New fills in the host. The project comes with
// Locate or Find, and the policy with Open, Preview or Run. It keeps nothing of a run.
type Session struct {
	plan.Inputs
	ui.UI

	// Detached says that nothing which the session starts may ask on the terminal. It is set for the page.
	Detached bool
	// Describe answers `status` and `explain` in a box, in JSON. If it is nil, a box cannot ask those.
	Describe func(s *Session, run string, now Preview, call hostcall.Call) ([]byte, error)
}

// InBox reports whether this process runs in a box. It does not go by the variable BOXENV, which an env file could set
// on the host.
func InBox() bool { return hostfs.Tree{}.Exists(guest.Root() + plan.Self) }

// New returns a session for a command that was started in dir. It has no project yet.
func New(console ui.Console, dir string) (*Session, error) {
	if InBox() {
		return nil, ui.WithHint(errors.New("this is already a box"), "run boxenv on the host")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot find the working directory: %w", err)
	}
	dirs, err := project.UserDirs()
	if err != nil {
		return nil, err
	}

	s := &Session{UI: ui.UI{Console: console}}
	s.Project.Dirs = dirs
	s.Host, err = host.This(dirs.State, dir)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// At returns a session like this one, in another folder. It has no project yet.
func (s *Session) At(dir string) *Session {
	other := &Session{UI: s.UI, Detached: s.Detached, Describe: s.Describe}
	other.Project.Dirs = s.Project.Dirs
	other.Host = s.Host
	other.Host.Dir = dir
	return other
}

// Warn shows an error with its next step. It does nothing if the error is nil.
func (s *Session) Warn(err error) { failure.Warn(s.UI, err) }

// Name spells a path from the project's root, if it lies in the project or in files.write.
func (s *Session) Name(path string) string { return s.printer().Name(path) }

// Runs returns the user's runs that are under way in other processes.
func (s *Session) Runs() control.Runs { return control.Runs{UI: s.UI, Dirs: s.Project.Dirs} }

// OpenHistory opens the project, and returns its recorded work.
func (s *Session) OpenHistory(ctx context.Context) (history.History, error) {
	if err := s.Open(ctx); err != nil {
		return history.History{}, err
	}
	return s.history(), nil
}

// The values below each take a copy of the session's project and policy as those are at the call.

func (s *Session) history() history.History {
	return history.History{UI: s.UI, Inputs: s.Inputs, Session: s, Guard: s.surveyor(), Detached: s.Detached}
}

func (s *Session) surveyor() survey.Surveyor {
	return survey.Surveyor{Inputs: s.Inputs, UI: s.UI, Detached: s.Detached}
}

func (s *Session) printer() notice.Printer { return notice.Printer{UI: s.UI, Inputs: s.Inputs} }
