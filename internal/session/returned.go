package session

import (
	"context"
	"fmt"
	"path/filepath"

	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitmirror"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// This file is the guard's work outside a writable run.

// checkReturned comes before git's facts are read, so that no run begins from a version that was never reviewed.
func (r *run) checkReturned(context.Context) error { return r.holdReturned(r.Project) }

// holdReturned holds what a checkout or an undo has brought back into the project or a second folder, and says so.
func (s *Session) holdReturned(p project.Project) error {
	scope := guard.Scope{Extra: s.Policy.Profiles.Sites}
	for _, rule := range s.Policy.GuardAllow {
		if p.Root == s.Project.Root {
			scope.Allow = append(scope.Allow, filepath.Clean(rule.Value))
		}
	}
	held, err := journal.HoldReturned(p, scope)
	s.reportGuard(journal.Outcome{Root: s.Project.Root, Held: held})
	if err != nil {
		return fmt.Errorf("the guard cannot check %s for files that it has held before: %w", p.Root, err)
	}
	return nil
}

// examinePush comes before a box's push leaves the host, whether or not the box can write the project.
func (r *run) examinePush(ctx context.Context, route gitconfig.Route, push *gitmirror.Push) error {
	r.looking.Lock()
	var entry *journal.Entry
	for _, t := range r.trees() {
		if t.facts.Layout.Common != route.Layout.Common {
			continue
		}
		entry = t.journal
		if entry == nil {
			entry = journal.Unstored(journal.Start{
				Project: t.folder, Git: r.git, Facts: t.facts, Scope: t.scope,
				AskRemotes: r.remoteAsker(r.git, t.facts),
			})
		}
	}
	r.looking.Unlock()
	if entry == nil { // It is a submodule's, whose commits never speak for a file.
		return nil
	}
	return entry.ExaminePush(ctx, &r.looking, push)
}
