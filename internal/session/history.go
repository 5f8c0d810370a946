package session

import (
	"context"

	"boxenv/internal/history"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// OpenHistory opens the project, and returns its recorded work.
func (s *Session) OpenHistory(ctx context.Context) (history.History, error) {
	if err := s.Open(ctx); err != nil {
		return history.History{}, err
	}
	return s.history(), nil
}

func (s *Session) history() history.History {
	return history.History{UI: s.UI, Inputs: s.Inputs, Session: s, Guard: historyGuard{s}, Detached: s.Detached}
}

// historyGuard is the guard as a history.History needs it.
type historyGuard struct{ s *Session }

func (g historyGuard) JournalStart(ctx context.Context, program git.Program, facts gitfacts.Facts) journal.Start {
	return journal.Start{
		Project: g.s.Project, Git: program, Facts: facts, Scope: g.s.guardScope(ctx, facts),
		AskRemotes: g.s.remoteAsker(program, facts),
	}
}

func (g historyGuard) Inspect(ctx context.Context, p project.Project, program git.Program, verify gitinspect.Verify) gitfacts.Facts {
	return g.s.inspect(ctx, p, program, verify)
}

func (g historyGuard) HoldReturned(p project.Project) error { return g.s.holdReturned(p) }

func (g historyGuard) Report(outcome journal.Outcome) { g.s.reportGuard(outcome) }
