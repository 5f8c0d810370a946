package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// apply writes like a run: after a checkpoint, and with the guard's check at its end.
func (job draftJob) apply(ctx context.Context) error {
	if journal.Active(job.Project) {
		return errActive
	}
	merge := func(work *draft.Work) (checkpoint.Changes, error) {
		now, err := job.checkpoints.Look(ctx, job.inspectBy(ctx, git.Offline), work.Base)
		if err != nil {
			return checkpoint.Changes{}, err
		}
		changes, err := work.Merge(now)
		if _, ok := errors.AsType[*draft.ConflictError](err); ok {
			err = withHint(err, "`boxenv draft apply "+job.draft.Name+" --branch NAME` brings its commits over for git to merge")
		}
		return changes, err
	}
	base, err := job.checkpoints.Load(job.draft.Base)
	if err != nil {
		return err
	}
	facts := job.inspectBy(ctx, git.Offline)
	scope := job.scope(facts)
	// After an interrupted apply, the branches may already hold the draft's commits.
	if scope.Tips = nil; len(base.Repos) > 0 {
		scope.Tips = base.Repos[0].Tips()
	}
	record, err := job.begin(ctx, journal.Start{
		Facts: facts, Scope: scope, Kind: checkpoint.BeforeApply, Label: "draft " + job.draft.Name, Resume: job.draft.Applying,
	})
	if err != nil {
		return fmt.Errorf("nothing was applied: %w", err)
	}
	var work *draft.Work
	writing := false
	err = job.withWork(ctx, func(w *draft.Work) error {
		work = w
		changes, err := merge(w)
		if err != nil {
			return err
		}
		writing = true
		if changes.Files, err = job.holdGuarded(ctx, w, changes.Files, record); err != nil {
			return err
		}
		if err := record.Distrust(); err != nil {
			return err
		}
		return w.Write(ctx, changes, record.Checkpoint)
	})
	outcome, finishErr := record.Finish(ctx)
	if err = errors.Join(err, finishErr); err != nil && writing {
		reportGuard(outcome)
		return withHint(fmt.Errorf("the apply is not finished: %w", err), "nothing is lost; fix that, and run the same command again")
	} else if err != nil {
		return err
	}
	if outcome.Changes.Empty() {
		say("draft " + job.draft.Name + " changed nothing in the project")
	} else {
		say("applied draft " + job.draft.Name + ": " + summarize(outcome.Changes) + "; `boxenv undo` takes it back")
	}
	sayLeftBehind(work)
	reportGuard(outcome)
	return job.draft.Discard(job.checkpoints)
}

// holdGuarded sends the files that the host would load at once straight to quarantine, and returns the rest.
func (job draftJob) holdGuarded(ctx context.Context, work *draft.Work, files []checkpoint.Change, record *journal.Run) ([]checkpoint.Change, error) {
	var err error
	rest := slices.DeleteFunc(files, func(change checkpoint.Change) bool {
		path := filepath.Join(job.Project.Root, change.Path)
		if !record.Covers(path) {
			return false
		}
		if wanted := change.Old; wanted.Hash != "" {
			content, writer := io.Pipe()
			defer content.Close()
			go func() { writer.CloseWithError(job.checkpoints.Content(ctx, writer, work.Tree, wanted)) }()
			item := guard.Item{Path: path, Reason: "draft " + job.draft.Name + " changed it, and your shell or git loads it"}
			err = errors.Join(err, journal.Quarantine(job.Project).Add(job.Project.Root, item, wanted.Mode, content))
		}
		return true
	})
	return rest, err
}

func (job draftJob) applyAsBranch(ctx context.Context, branch string) error {
	if err := job.withWork(ctx, func(work *draft.Work) error { return work.Branch(ctx, branch) }); err != nil {
		return err
	}
	say("branch " + branch + " has the commits of draft " + job.draft.Name + "; the draft is kept, with whatever it has not committed")
	hint("the guard has not checked them, so read `git diff HEAD..." + branch + "` before you merge")
	return nil
}
