// Package history is what the user does with recorded work: diff, undo, redo, applying or discarding a draft, and
// reviewing the files that the guard holds.
//
// Undo, redo and apply all overwrite the user's files, and they do it in one way, which change.go has. Everything here
// asks and prints through a ui.Console, so the command line, the page and the tests share it.
package history

import (
	"context"
	"path/filepath"

	"boxenv/hooks"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// timeLayout is how a message says when a checkpoint was taken, or a file was held.
const timeLayout = "Jan 2 15:04"

// History is the recorded work of one project. The project has been found and its policy loaded.
type History struct {
	ui.UI
	plan.Inputs

	Session Session
	Guard   Guard

	// Detached is set for the page, where viewing a draft must not connect to another machine.
	Detached bool
}

// Session is what a History needs from the command that has opened the project.
type Session interface {
	// Git returns the host's git.
	Git() (git.Program, error)
	// Secrets describes the project's keys, so that a diff can mask them.
	Secrets() ([]hooks.Secret, error)
	// FetchDraft fetches the work that a dropped connection has left on another machine. The draft has to be locked.
	FetchDraft(ctx context.Context, d *draft.Draft) error
	// Name spells a path as messages do.
	Name(path string) string
	// Warn shows an error that does not stop the command, unless it is nil.
	Warn(err error)
}

// Guard checks what an undo or an apply brings into the project, as it checks what a run writes there.
type Guard interface {
	// JournalStart returns what a run in the project would begin its journal with, given git's facts.
	JournalStart(ctx context.Context, program git.Program, facts gitfacts.Facts) journal.Start
	// Inspect gathers git's facts about a work tree.
	Inspect(ctx context.Context, p project.Project, program git.Program, verify gitinspect.Verify) gitfacts.Facts
	// HoldReturned holds the unreviewed files that have come back into the project or a second folder, and says so.
	HoldReturned(p project.Project) error
	// Report says what the guard has done.
	Report(outcome journal.Outcome)
}

// openCheckpoints returns the store of the project's checkpoints. It fails if the host has no git.
func (h History) openCheckpoints() (checkpoint.Store, error) {
	program, err := h.Session.Git()
	if err != nil {
		return checkpoint.Store{}, err
	}
	return checkpoint.Of(h.Project, program), nil
}

// absolute resolves a path that the user has typed.
func (h History) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Host.Dir, path)
}

// sayAll says a line with all of its details, where Say would show only the first few.
func (h History) sayAll(line string, details []string) {
	h.Say(line)
	for _, detail := range details {
		h.Show(ui.Detail, detail)
	}
}
