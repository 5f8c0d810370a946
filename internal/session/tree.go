package session

import (
	"context"
	"fmt"
	"path/filepath"

	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/gitfs/gitrules"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// tree is a run's part in one folder that it may write: the project, or a second folder.
type tree struct {
	folder    project.Project
	prefix    string // of its paths, as the user sees them
	coverage  checkpoint.Coverage
	onlyGuard bool  // it gets no checkpoint
	unknown   error // why no run may write it

	facts   gitfacts.Facts
	forGate gitfacts.Facts // facts, unless it is handled as a plain folder for all its repository
	scope   guard.Scope
	filter  *gitrules.Rules // nil unless git's controls are filtered
	journal *journal.Entry  // nil unless the run can write it
}

// trees returns the project's first.
func (r *run) trees() []*tree { return append([]*tree{&r.tree}, r.folders...) }

// read gathers a tree's facts and its scope. If there is a problem, git is not run.
func (r *run) read(ctx context.Context, t *tree, verify gitinspect.Verify, problem error) {
	if t.facts = (gitfacts.Facts{Layout: t.folder.Layout(), Err: problem}); problem == nil {
		t.facts = r.inspect(ctx, t.folder, r.git, verify)
	}
	if t.forGate = t.facts; !r.onlyGate {
		t.scope = r.scopeOf(ctx, t.folder, t.facts)
	}
}

// routes returns the URLs of every repository's remotes.
func (r *run) routes() (all []gitconfig.Route) {
	for _, t := range r.trees() {
		for _, facts := range t.forGate.All() {
			all = append(all, facts.Routes()...)
		}
	}
	return all
}

// gated returns the facts of the second folders that the gate has to judge.
func (r *run) gated() (all []gitfacts.Facts) {
	for _, t := range r.folders {
		if t.forGate.Layout.Dir != "" || t.unknown != nil {
			all = append(all, t.forGate)
		}
	}
	return all
}

// openBooks gives each tree its checkpoint and its entry in the journal.
func (r *run) openBooks(ctx context.Context) (err error) {
	// Arguments may hold a secret or a prompt.
	about := checkpoint.Checkpoint{Kind: checkpoint.BeforeRun, Label: filepath.Base(r.Command[0]), Run: r.log.ID}
	for _, t := range r.folders {
		if !t.onlyGuard {
			about.Folders = append(about.Folders, t.folder.Root)
		}
	}
	for _, t := range r.trees() {
		if err = t.unknown; err == nil {
			t.journal, err = journal.Begin(ctx, journal.Start{
				Project: t.folder, Git: r.git, Facts: t.facts, Coverage: t.coverage, Scope: t.scope,
				About: about, Main: r.journal, OnlyGuard: t.onlyGuard, AskRemotes: r.remoteAsker(r.git, t.facts),
			})
		}
		if err != nil && t.prefix != "" {
			return fmt.Errorf("in %s, %w", filepath.Clean(t.prefix), err)
		} else if err != nil {
			return err
		}
		r.books, about.Folders = append(r.books, t.journal), nil
	}
	return nil
}
