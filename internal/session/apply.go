package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// draftJob is work on a draft that is locked.
type draftJob struct {
	*Session

	draft       *draft.Draft
	checkpoints checkpoint.Store
}

// onDraft locks the draft with a name, or the only one, while do runs.
func (s *Session) onDraft(ctx context.Context, name string, do func(draftJob) error) (err error) {
	job := draftJob{Session: s}
	if job.checkpoints, err = s.OpenCheckpoints(ctx); err != nil {
		return err
	}
	if name == "" {
		all, err := draft.List(s.Project)
		switch {
		case err != nil:
			return err
		case len(all) == 0:
			return ui.WithHint(errors.New("this project has no draft"), "start one with `boxenv run --draft -- claude`")
		case len(all) > 1:
			return ui.WithHint(fmt.Errorf("there are %d drafts, so name one", len(all)), "`boxenv draft list` shows the names")
		}
		name = all[0].Name
	}
	if job.draft, err = draft.Open(s.Project, name); job.draft != nil {
		defer job.draft.Close()
	}
	if err != nil {
		return err
	}
	return do(job)
}

// withWork reads the draft, and keeps what was read from being pruned while do runs.
func (job draftJob) withWork(ctx context.Context, do func(*draft.Work) error) (work *draft.Work, err error) {
	boxed := job.checkpoints.Git.Elsewhere(job.Host.Self, "draft", "exec", job.draft.Name)
	err = job.checkpoints.Locked(func() error {
		if work, err = job.draft.Work(ctx, job.checkpoints, boxed); err != nil {
			return err
		}
		return do(work)
	})
	return work, err
}

// DiffDraft shows what a draft has changed.
func (s *Session) DiffDraft(ctx context.Context, name string) error {
	return s.onDraft(ctx, name, func(job draftJob) error {
		// Printing waits until the lock is released, because a pager must not hold up the next launch.
		work, err := job.withWork(ctx, func(*draft.Work) error { return nil })
		if err != nil {
			return err
		}
		s.Say("draft " + job.draft.Name + " has changed " + cmp.Or(patch.Summary(work.Changes), "nothing"))
		s.printer().Changes(ctx, work.Changes, work.Boxed, func(c checkpoint.Change) (before, after patch.Side) {
			return patch.Stored(ctx, job.checkpoints, work.Base, c.Old), patch.Stored(ctx, job.checkpoints, work.Tree, c.New)
		})
		s.sayLeftBehind(work)
		return nil
	})
}

func (s *Session) sayLeftBehind(work *draft.Work) {
	if paths := ui.Few(work.LeftBehind); len(paths) > 0 {
		s.Say("what the draft did in " + strings.Join(paths, ", ") + " is not applied, because git does not track it")
	}
}

// Discard deletes a draft.
func (s *Session) Discard(ctx context.Context, name string, yes bool) error {
	return s.onDraft(ctx, name, func(job draftJob) error {
		if err := s.Confirm("delete draft "+job.draft.Name+" and all its work, for good?", yes); err != nil {
			return err
		}
		if err := job.draft.Discard(job.checkpoints); err != nil {
			return err
		}
		s.Say("discarded draft " + job.draft.Name)
		return nil
	})
}

// Apply brings a draft's files and commits into the project, or with a branch, only its commits as that.
func (s *Session) Apply(ctx context.Context, name, branch string) error {
	return s.onDraft(ctx, name, func(job draftJob) error {
		if branch == "" {
			return job.apply(ctx)
		}
		if _, err := job.withWork(ctx, func(work *draft.Work) error { return work.Branch(ctx, branch) }); err != nil {
			return err
		}
		s.Say("branch " + branch + " has the commits of draft " + job.draft.Name + "; the draft is kept, with whatever it has not committed")
		s.Hint("the guard has not checked them, so read `git diff HEAD..." + branch + "` before you merge")
		return nil
	})
}

// apply writes like a run: after a checkpoint, and with the guard's check at its end.
func (job draftJob) apply(ctx context.Context) error {
	record, err := job.begin(ctx)
	if err != nil {
		return err
	}
	writing, name := false, job.draft.Name
	work, err := job.withWork(ctx, func(work *draft.Work) error {
		now, err := job.checkpoints.Look(ctx, job.Inspect(ctx, job.checkpoints.Git, git.Offline, nil), work.Base)
		if err != nil {
			return err
		}
		changes, err := work.Merge(now)
		if _, ok := errors.AsType[*draft.ConflictError](err); ok {
			return ui.WithHint(err, "`boxenv draft apply "+name+" --branch NAME` brings its commits over for git to merge")
		} else if err != nil {
			return err
		}
		writing = true
		changes.Files, err = job.holdGuarded(ctx, work, changes.Files, record)
		if err := cmp.Or(err, record.Distrust()); err != nil {
			return err
		}
		return work.Write(ctx, changes, record.Checkpoint)
	})
	outcome, finishErr := record.Finish(ctx)
	if err = errors.Join(err, finishErr); err != nil && writing {
		job.reportGuard(outcome)
		return ui.WithHint(fmt.Errorf("the apply is not finished: %w", err), tryAgain)
	} else if err != nil {
		return err
	}
	if outcome.Changes.Empty() {
		job.Say("draft " + name + " changed nothing in the project")
	} else {
		job.Say("applied draft " + name + ": " + patch.Summary(outcome.Changes) + "; `boxenv undo` takes it back")
	}
	job.sayLeftBehind(work)
	job.reportGuard(outcome)
	return job.draft.Discard(job.checkpoints)
}

func (job draftJob) begin(ctx context.Context) (*journal.Run, error) {
	if journal.Active(job.Project) {
		return nil, errActive
	}
	base, err := job.checkpoints.Load(job.draft.Base)
	if err != nil {
		return nil, err
	}
	facts := job.Inspect(ctx, job.checkpoints.Git, git.Offline, nil)
	scope := job.guardScope(ctx, facts)
	// After an interrupted apply, the branches may already hold the draft's commits.
	scope.Tips = base.Repo(job.Project.Root).Tips()
	record, err := journal.Begin(ctx, journal.Start{
		Project: job.Project, Git: job.checkpoints.Git, Facts: facts, Scope: scope, Include: job.Included(),
		Kind: checkpoint.BeforeApply, Label: "draft " + job.draft.Name, Resume: job.draft.Applying,
	})
	if err != nil {
		return nil, fmt.Errorf("nothing was applied: %w", err)
	}
	return record, nil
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
