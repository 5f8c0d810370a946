package session

import (
	"context"
	"errors"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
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
	var commits []gitfacts.Commit
	each := make([]checkpoint.Changes, len(a.parts))
	for i, p := range a.parts {
		if each[i], err = s.changesIn(ctx, p); err != nil {
			return err
		}
		each[i] = each[i].WithCommits(ctx, p.Store.Git.Repo)
		if all = all.And(p.prefix, each[i]); list != nil && p.Base == nil && journal.Active(p.folder) {
			commits = append(commits, p.commitsSoFar(ctx)...)
		}
	}
	if list == nil && a.parts[0].Base == nil && journal.Active(s.Project) {
		s.Say("a run is under way, so this shows files only, and no commits")
	}
	switch {
	case list != nil:
		if a.alone && len(a.target.Shared) > 0 {
			s.sayAuthors(a.target)
		}
		return list(s.listing(all, commits))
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
		s.print(ctx, p.Store, checkpoint.Changes{}.And(p.prefix, each[i]), version{stored: p.Wanted}, version{p.Base, p.folder.Root})
	}
	return nil
}

// commitsSoFar returns what HEAD has gained in a run that is under way. Unlike git's status, that runs no filter.
func (p *part) commitsSoFar(ctx context.Context) []gitfacts.Commit {
	began := p.Wanted.Repo(p.folder.Root)
	if began.Layout.Dir == "" {
		return nil
	}
	commits, _ := p.Store.Git.Repo(began.Layout).Missing(ctx, []string{"HEAD"}, began.Tips()) // There may be no HEAD yet.
	return commits
}

// listing names changes, and their commits after those given.
func (s *Session) listing(changes checkpoint.Changes, commits []gitfacts.Commit) patch.Listing {
	list := patch.List(changes)
	for _, repo := range changes.Repos {
		commits = append(commits, repo.Commits...)
	}
	if len(commits) > 0 {
		list.Commits = s.printer().Commits(commits[:min(len(commits), 100)])
	}
	return list
}

func (s *Session) changesIn(ctx context.Context, p *part) (checkpoint.Changes, error) {
	if p.Base != nil {
		wantedErr := p.Store.Refill(ctx, p.Wanted)
		baseErr := p.Store.Refill(ctx, p.Base)
		s.Warn(errors.Join(wantedErr, baseErr))
		return p.Base.Since(p.Wanted).Under(p.Paths), nil
	}
	active := journal.Active(p.folder)
	if active { // `git status` could run a filter that the box has planted a moment ago.
		p.Inspect = func() gitfacts.Facts { return gitinspect.IgnoredOnly(ctx, p.Store.Git.Repo(p.folder.Layout())) }
	}
	now, err := p.Store.Scan(ctx, p.Inspect(), p.Wanted)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	changes := now.Since(p.Wanted).Under(p.Paths)
	if active {
		changes.Repos = nil
	}
	return changes, nil
}

// version is one side of a diff: a checkpoint, or without one, the files in a folder as they are.
type version struct {
	stored *checkpoint.Checkpoint
	dir    string
}

func (v version) side(contents checkpoint.Contents, node checkpoint.Node) patch.Side {
	if v.stored == nil && node.Hash != "" {
		return patch.OnDisk(v.dir, node.Path)
	}
	return patch.Stored(contents, v.stored, node)
}

func (s *Session) print(ctx context.Context, checkpoints checkpoint.Store, changes checkpoint.Changes, from, to version) {
	if changes.Empty() {
		return
	}
	contents := checkpoints.Contents(ctx)
	defer contents.Close()
	s.printer().Changes(changes, func(c checkpoint.Change) (before, after patch.Side) {
		return from.side(contents, c.Old), to.side(contents, c.New)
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
