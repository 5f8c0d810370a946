package session

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// Branch gives the user a draft's work as a branch, and keeps the draft.
func (s *Session) Branch(ctx context.Context, name, branch string) error {
	return s.onDraft(ctx, name, false, func(job draftJob) error {
		_, err := job.withWork(ctx, func(work *draft.Work) error {
			var own int
			var loose bool
			err := journal.ExamineAround(ctx, s.surveyNow(ctx, job.checkpoints.Git), func() (err error) {
				own, loose, err = work.Branch(ctx, branch)
				return err
			})
			if err != nil {
				return err
			}
			has := text.Count(own, "commit") + " of draft " + job.draft.Name
			if loose && own == 0 {
				has = "the files of draft " + job.draft.Name + ", as one commit"
			} else if loose {
				has += ", and one more with what it had not committed"
			}
			s.Say("branch " + branch + " has " + has + "; the draft is kept")
			s.Hint("the guard has not checked it, so read `git diff HEAD..." + branch + "` before you merge")
			return nil
		})
		return err
	})
}

// Apply merges a draft's files and commits into the project. It asks only if deleting the draft would lose something.
func (s *Session) Apply(ctx context.Context, name string, yes bool) error {
	return s.onDraft(ctx, name, false, func(job draftJob) error {
		a := &apply{draftJob: job, change: &change{Session: s, name: "apply", store: job.checkpoints}, yes: yes}
		return a.run(ctx)
	})
}

// apply writes like a run: after a checkpoint, and with the guard's check at its end.
type apply struct {
	draftJob

	change  *change
	yes     bool
	work    *draft.Work
	record  *journal.Entry
	outcome journal.Outcome
}

func (a *apply) run(ctx context.Context) error {
	c, name := a.change, a.draft.Name
	c.prepare = func() (err error) {
		c.parts = []*part{a.partIn(ctx, a.checkpoints.Git, a.Project.Root)}
		c.about = checkpoint.Checkpoint{Kind: checkpoint.BeforeApply, Label: "draft " + name, Run: runlog.NewID(), Target: a.draft.Base}
		if a.work, err = a.draftJob.work(ctx); err != nil {
			return err
		}
		return a.work.Job(&c.parts[0].Job)
	}
	c.show, c.begin = a.show, func() error { return a.begin(ctx, c.parts[0]) }
	c.conflict = func(overlaps []gitmerge.Overlap) error {
		return ui.WithHint(errors.New("nothing was applied, because you have changed these since the draft began:\n"+describeOverlaps(overlaps, false)),
			"`boxenv draft apply "+name+" --branch draft-"+name+"` gives you its work as a branch, to merge with git")
	}
	err := c.run(ctx, func() (err error) {
		if a.record != nil {
			a.outcome, err = a.record.Finish(ctx)
		}
		return err
	})
	switch {
	case errors.Is(err, ErrOffered):
		merged := c.done.Reversed()
		merged.Repos = a.work.Summarise(ctx).Changes.Repos
		a.print(ctx, a.checkpoints, merged, version{dir: a.Project.Root}, version{stored: a.work.Tree})
	case err == nil && a.outcome.Changes.Empty():
		a.Say("draft " + name + " changed nothing in the project")
	case err == nil:
		a.Say("applied draft " + name + ": " + patch.Summary(a.outcome.Changes) + "; `boxenv undo` takes it back")
	}
	if a.reportGuard(a.outcome); err != nil {
		return err
	}
	if len(a.work.LeftBehind) > 0 && !a.yes && (!a.Attended() || a.Confirm("delete the draft, and what was not applied?", false) != nil) {
		a.Say("draft " + name + " is kept, with what was not applied")
		a.Hint("`boxenv shell --draft=" + name + "` enters it, and `boxenv draft discard " + name + "` deletes it")
		return a.work.Keep()
	}
	return a.draft.Discard(a.checkpoints)
}

func (a *apply) show(all checkpoint.Changes) (ask bool) {
	if !all.Empty() {
		a.list("draft "+a.draft.Name+" brings:", patch.Lines(all.Reversed()))
	}
	a.sayLeftBehind(a.work.Summary)
	return false
}

// begin opens the journal, and sends the files that the host would load at once straight to quarantine.
func (a *apply) begin(ctx context.Context, p *part) (err error) {
	facts := p.Inspect()
	scope := a.guardScope(ctx, facts)
	// After an interrupted apply, the branches may already hold the draft's commits.
	scope.Tips = p.before.Repo(a.Project.Root).Tips()
	a.record, err = journal.BeginAfter(p.before, journal.Start{
		Project: a.Project, Git: a.checkpoints.Git, Facts: facts, Scope: scope,
		AskRemotes: a.remoteAsker(a.checkpoints.Git, facts),
	})
	if err != nil {
		return err
	}
	contents := a.checkpoints.Contents(ctx)
	defer contents.Close()
	var errs []error
	isObeyed := a.ObeyedByHost()
	p.plan.Changes.Files = slices.DeleteFunc(p.plan.Changes.Files, func(change checkpoint.Change) bool {
		path := filepath.Join(a.Project.Root, change.Path)
		held := a.record.Guards(path) || isObeyed(path)
		if wanted := change.Old; wanted.Hash != "" && held {
			content := contents.Open(a.work.Tree, wanted)
			item := guard.Item{Path: path, Reason: "draft " + a.draft.Name + " changed it, and your shell or git loads it"}
			errs = append(errs, journal.Quarantine(a.Project).Add(a.Project.Root, item, wanted.Mode, content))
			errs = append(errs, content.Close())
		}
		return held
	})
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if err := a.record.Distrust(); err != nil {
		return err
	}
	return a.work.Begin(p.before.ID)
}
