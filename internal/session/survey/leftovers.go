package survey

import (
	"context"
	"fmt"

	"boxenv/internal/project"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// This file is the guard's work outside a run: on what earlier boxes have left behind.

// FinishKilled does the guard's last check for each run in dir that was killed before its own, and says what it finds.
// It has to come before git is run in dir, since that run may have left git a program to start. acted reports that
// there was something to check.
func (s Surveyor) FinishKilled(ctx context.Context, dir string) (acted bool, _ error) {
	outcomes, err := journal.Recover(ctx, s.Project, dir)
	for _, outcome := range outcomes { // Some runs may be finished even if another is not.
		s.printer().CutShort(outcome)
	}
	return len(outcomes) > 0, err
}

// HoldReturned holds each version of a file that the guard has held before, and that a checkout or an undo has brought
// back into the project or a second folder. It says what it has held.
func (s Surveyor) HoldReturned(p project.Project) error {
	scope := guard.Scope{Extra: s.Policy.Profiles.Sites, Allow: s.guardAllow(p)}
	held, err := journal.HoldReturned(p, scope)
	s.Report(journal.Outcome{Root: s.Project.Root, Held: held}) // Some files may be held even after a failure.
	if err != nil {
		return fmt.Errorf("the guard cannot check %s for files that it has held before: %w", p.Root, err)
	}
	return nil
}

// Report says what the guard has done.
func (s Surveyor) Report(outcome journal.Outcome) { s.printer().Guard(outcome) }
