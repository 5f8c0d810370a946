package session

import (
	"context"
	"errors"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// Diff shows what Undo would take back. With list, it passes that only the names.
// It holds no lock: a pager must not hold up the next launch.
func (s *Session) Diff(ctx context.Context, request UndoRequest, list func(patch.Listing) error) error {
	checkpoints, err := s.OpenCheckpoints(ctx)
	if err != nil {
		return err
	}
	a, err := s.aimAt(ctx, checkpoints, request, true)
	if errors.Is(err, errNoCheckpoint) {
		err = nothingError{err}
	}
	if _, nothing := errors.AsType[nothingError](err); nothing && list != nil {
		return list(patch.List(checkpoint.Changes{}))
	} else if err != nil {
		return s.unlessNothing(err)
	}
	var all checkpoint.Changes
	each := make([]checkpoint.Changes, len(a.parts))
	for i, p := range a.parts {
		if each[i], err = s.changesIn(ctx, p); err != nil {
			return err
		}
		all = all.And(p.prefix, each[i])
	}
	switch {
	case list != nil:
		return list(patch.List(all))
	case all.Empty() && a.alone:
		s.Say(describeWork(a.target) + " changed nothing there")
	case all.Empty():
		s.Say("nothing differs from " + describe(a.target))
	case a.alone:
		s.Say(describeWork(a.target) + " changed " + patch.Summary(all))
		s.sayAuthors(a.target)
	default:
		s.Say(patch.Summary(all) + " changed since " + describe(a.target))
	}
	for i, p := range a.parts {
		s.print(ctx, p.Store, checkpoint.Changes{}.And(p.prefix, each[i]), p.Store.Git.Repo, p.Wanted, p.Base)
	}
	return nil
}

func (s *Session) changesIn(ctx context.Context, p *part) (checkpoint.Changes, error) {
	if p.Base != nil {
		s.Warn(errors.Join(p.Store.Refill(ctx, p.Wanted), p.Store.Refill(ctx, p.Base)))
		return p.Base.Since(p.Wanted).Under(p.Paths), nil
	}
	active := journal.Active(p.folder)
	if active { // `git status` could run a filter that the box has planted a moment ago.
		p.Inspect = func() git.Facts { return p.Store.Git.Repo(p.folder.Layout()).Glance(ctx) }
	}
	now, err := p.Store.Look(ctx, p.Inspect(), p.Wanted)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	changes := now.Since(p.Wanted).Under(p.Paths)
	if active {
		if changes.Repos = nil; p.prefix == "" {
			s.Say("a run is under way, so this shows files only, and no commits")
		}
	}
	return changes, nil
}

// print shows the changes from one checkpoint to another, or if that is nil, to the files as they are.
func (s *Session) print(ctx context.Context, checkpoints checkpoint.Store, changes checkpoint.Changes, repo func(git.Layout) git.Repo,
	from, to *checkpoint.Checkpoint,
) {
	if changes.Empty() {
		return
	}
	contents := checkpoints.Contents(ctx)
	defer contents.Close()
	s.printer().Changes(ctx, changes, repo, func(c checkpoint.Change) (before, after patch.Side) {
		if after = patch.Stored(contents, to, c.New); to == nil && c.New.Path != "" {
			after = patch.OnDisk(checkpoints.Root, c.New.Path)
		}
		return patch.Stored(contents, from, c.Old), after
	})
}

func (s *Session) printer() patch.Printer {
	secrets, err := s.Secrets()
	if err != nil {
		s.Say("the files' content is not shown, because your keys could not be masked in it: " + err.Error())
		return patch.Printer{UI: s.UI}
	}
	return patch.Printer{UI: s.UI, Mask: patch.Masking(secrets)}
}
