// Package survey gathers what is known about each folder that a run may write: the project and its second folders.
// That is git's facts for the gate, what a checkpoint has to cover, and what the guard has to watch.
//
// A box may have written all of these folders before. The package therefore finishes the guard's work for a killed run
// before git is run, and asks no remote that a box could have chosen.
package survey

import (
	"context"
	"path/filepath"

	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/session/notice"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// Surveyor inspects one project's folders, under its policy.
type Surveyor struct {
	plan.Inputs

	UI ui.UI
	// Detached keeps git from asking for a password on the terminal.
	Detached bool
}

func (s Surveyor) printer() notice.Printer { return notice.Printer{UI: s.UI, Inputs: s.Inputs} }

// Mirrors returns the folder of the host's copies of a project's remotes, given its state folder.
func Mirrors(state string) string { return filepath.Join(state, "mirrors") }

// Git returns the host's git. It needs the policy, which says in which folders a box could have planted one.
func (s Surveyor) Git() (git.Program, error) {
	path, err := s.FindProgram(s.HostSearch(), "git")
	return git.Program{Path: path, Distrust: s.Untrusted(), Detached: s.Detached}, err
}

// Inspect gathers git's facts about the project or a second folder. A failure is in the facts, and closes the gate.
func (s Surveyor) Inspect(
	ctx context.Context, p project.Project, program git.Program, verify gitinspect.Verify,
) gitfacts.Facts {
	repo := program.Repo(p.Layout())

	// A box may have moved a tracking ref, to make its commits seem pushed. Only the remote can confirm such a ref.
	doubts, err := journal.Doubts(p)
	if err != nil {
		return gitfacts.Facts{Layout: repo.Layout, Err: err}
	}
	doubts.Objection = s.objection
	doubts.Notes = Mirrors(s.Project.State())

	facts := gitinspect.Inspect(ctx, repo, verify, doubts)
	_ = journal.Confirm(p, doubts, facts) // If this fails, the remote is only asked again next time.
	return facts
}

// JournalStart returns what the project's journal begins with, for work that comes in without a run, as a draft's does.
func (s Surveyor) JournalStart(ctx context.Context, program git.Program, facts gitfacts.Facts) journal.Start {
	return journal.Start{
		Project:    s.Project,
		Git:        program,
		Facts:      facts,
		Scope:      s.scope(ctx, s.Project, facts),
		AskRemotes: s.remoteAsker(program, facts),
	}
}
