package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/host"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/patch"
)

// draftJob is work on a draft that is locked.
type draftJob struct {
	*Session

	draft       *draft.Draft
	checkpoints checkpoint.Store
}

// onDraft locks the draft with a name, or the only one, while do runs.
func (s *Session) onDraft(ctx context.Context, name string, toDiscard bool, do func(draftJob) error) (err error) {
	job := draftJob{Session: s}
	if job.checkpoints, err = s.OpenCheckpoints(ctx); err != nil {
		return err
	}
	if name, err = s.draftName(name); err != nil {
		return err
	}
	if job.draft, err = draft.Open(s.Project, name); job.draft != nil {
		defer job.draft.Close()
	}
	if err == nil && !toDiscard {
		err = s.bringBack(ctx, job.draft)
	}
	if err != nil && (!toDiscard || !errors.Is(err, store.ErrDamaged)) {
		return err
	}
	return do(job)
}

// draftName returns name, or without one, that of the only draft.
func (s *Session) draftName(name string) (string, error) {
	if name != "" {
		return name, nil
	}
	all, err := draft.List(s.Project)
	switch {
	case err != nil:
		return "", ui.WithHint(err, "name a draft to work on the others")
	case len(all) == 0:
		return "", ui.WithHint(errors.New("this project has no draft"), "start one with `boxenv run --draft -- claude`")
	case len(all) > 1:
		return "", ui.WithHint(fmt.Errorf("there are %d drafts, so name one", len(all)), "`boxenv draft list` shows the names")
	}
	return all[0].Name, nil
}

// gitIn returns a git that runs in a draft's box.
func (s *Session) gitIn(name string, checkpoints checkpoint.Store) git.Program {
	return checkpoints.Git.Elsewhere(host.Self, "draft", "exec", name+":"+s.Project.Root)
}

// work reads the draft. The checkpoints have to be locked.
func (job draftJob) work(ctx context.Context) (*draft.Work, error) {
	return job.draft.Work(ctx, job.checkpoints, job.gitIn(job.draft.Name, job.checkpoints))
}

// withWork reads the draft, and keeps what was read from being pruned while do runs.
func (job draftJob) withWork(ctx context.Context, do func(*draft.Work) error) (work *draft.Work, err error) {
	err = job.checkpoints.Locked(func() error {
		if work, err = job.work(ctx); err != nil {
			return err
		}
		return do(work)
	})
	return work, err
}

// DiffDraft shows what a draft has changed, at paths from the project's root if there are any. With list, it passes
// that only the names. Like Diff, it holds no lock.
func (s *Session) DiffDraft(ctx context.Context, name string, paths []string, list func(patch.Listing) error) error {
	checkpoints, err := s.OpenCheckpoints(ctx)
	if err == nil {
		name, err = s.draftName(name)
	}
	if err != nil {
		return err
	}
	d, err := draft.Find(s.Project, name)
	if err == nil && d.CheckWhole() != nil && !s.Detached { // The page only looks.
		err = s.onDraft(ctx, name, false, func(draftJob) error { return nil })
	}
	if err != nil {
		return err
	}
	work, err := d.Inspect(ctx, checkpoints, s.gitIn(name, checkpoints))
	if err != nil {
		return err
	}
	defer s.sayLeftBehind(work)
	changes := work.Changes.Under(paths)
	if list != nil {
		return list(s.listing(changes, nil))
	}
	base, err := d.LoadBase(checkpoints)
	if err != nil {
		return err
	}
	s.Say("draft " + name + " has changed " + cmp.Or(patch.Summary(changes), "nothing"))
	s.print(ctx, checkpoints, changes, version{stored: base}, version{dir: d.Files()})
	return nil
}

func (s *Session) sayLeftBehind(work draft.Summary) {
	if paths := ui.Few(work.LeftBehind); len(paths) > 0 {
		s.Say("what the draft did in " + strings.Join(paths, ", ") + " is not applied, because git does not track it and no checkpoint would cover it")
	}
	if paths := ui.Few(work.Controls); len(paths) > 0 {
		s.Say("what the draft did in " + strings.Join(paths, ", ") + " is not applied, because git could run it")
	}
}

// Discard deletes a draft.
func (s *Session) Discard(ctx context.Context, name string, yes bool) error {
	return s.onDraft(ctx, name, true, func(job draftJob) error {
		if _, err := s.offer(fmt.Sprint("discard ", job.draft.Base, job.draft.Stamp())); err != nil {
			if work, unknown := job.draft.Summary(); unknown == nil {
				s.list("draft "+job.draft.Name+" has changed:", append(patch.Lines(work.Changes), work.LeftBehind...))
			}
			return err
		}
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
