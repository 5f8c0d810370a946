package history

import (
	"context"
	"errors"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// Diff shows what Undo would take back. If list is not nil, it prints no diff, and passes list the names of what has
// changed. It takes no lock, because a pager that is left open must not block the next launch.
func (h History) Diff(ctx context.Context, request UndoRequest, list func(patch.Listing) error) error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}

	selected, err := h.selectWork(ctx, checkpoints, request, toShow)
	if errors.Is(err, errNoCheckpoint) { // An undo fails without a checkpoint, but a diff is only empty.
		err = nothingError{err}
	}
	_, isNothing := errors.AsType[nothingError](err)
	if isNothing && list != nil {
		return list(patch.List(checkpoint.Changes{}))
	}
	if err != nil {
		return h.sayIfNothing(err)
	}

	var total checkpoint.Changes
	var inEachPart []checkpoint.Changes
	for _, p := range selected.parts {
		changes, err := h.changesIn(ctx, p)
		if err != nil {
			return err
		}
		changes = changes.WithCommits(ctx, p.Store.Git.Repo)
		inEachPart = append(inEachPart, changes)
		total = total.And(p.prefix, changes)
	}

	if list != nil {
		return list(h.listSelection(ctx, selected, total))
	}

	h.sayDiffSummary(selected, total)
	for i, p := range selected.parts {
		prefixed := checkpoint.Changes{}.And(p.prefix, inEachPart[i])
		h.printDiff(ctx, p.Store, prefixed, version{stored: p.Wanted}, version{stored: p.Base, dir: p.folder.Root})
	}
	return nil
}

// changesIn returns what has changed in one folder: during the selected run, or else until now.
func (h History) changesIn(ctx context.Context, p *part) (checkpoint.Changes, error) {
	if p.keepsLaterWork() {
		// Git may have thrown away commits that only the checkpoints still have. Without them, the rest is still shown.
		wantedErr := p.Store.Refill(ctx, p.Wanted)
		baseErr := p.Store.Refill(ctx, p.Base)
		h.Session.Warn(errors.Join(wantedErr, baseErr))
		return p.Base.Since(p.Wanted).Under(p.Paths), nil
	}

	isBeingWritten := journal.Active(p.folder)
	var facts gitfacts.Facts
	if isBeingWritten {
		// A full inspection runs `git status`, which could run a filter that the box has planted a moment ago.
		facts = gitinspect.IgnoredOnly(ctx, p.Store.Git.Repo(p.folder.Layout()))
	} else {
		facts = p.Inspect()
	}

	now, err := p.Store.Scan(ctx, facts, p.Wanted)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	changes := now.Since(p.Wanted).Under(p.Paths)
	if isBeingWritten {
		// The short inspection above has not read the refs, so any change that it shows in them is not real.
		changes.Repos = nil
	}
	return changes, nil
}

// endsInActiveRun reports a part whose newer side is a folder that a run is still writing.
func (p *part) endsInActiveRun() bool { return !p.keepsLaterWork() && journal.Active(p.folder) }

// listSelection names what has changed, with the commits that runs under way have made until now.
func (h History) listSelection(ctx context.Context, selected selection, total checkpoint.Changes) patch.Listing {
	var commits []gitfacts.Commit
	for _, p := range selected.parts {
		if p.endsInActiveRun() {
			commits = append(commits, p.commitsUntilNow(ctx)...)
		}
	}
	if selected.alone && len(selected.target.Shared) > 0 {
		h.sayAuthors(selected.target)
	}
	return h.listing(total, commits)
}

// commitsUntilNow returns what HEAD has gained in a run that is under way. Unlike `git status`, that runs no filter.
func (p *part) commitsUntilNow(ctx context.Context) []gitfacts.Commit {
	began := p.Wanted.Repo(p.folder.Root)
	if began.Layout.Dir == "" {
		return nil
	}
	// This fails in a repository that has no commit yet, where there is nothing to list.
	commits, _ := p.Store.Git.Repo(began.Layout).Missing(ctx, []string{"HEAD"}, began.Tips())
	return commits
}

func (h History) sayDiffSummary(selected selection, total checkpoint.Changes) {
	if selected.parts[0].endsInActiveRun() {
		h.Say("a run is under way, so this shows files only, and no commits")
	}

	target := selected.target
	switch {
	case total.Empty() && selected.alone:
		h.Say(describeWork(target) + " changed nothing there")
	case total.Empty():
		h.Say("nothing differs from " + describe(target))
	case selected.alone:
		h.Say(describeWork(target) + " changed " + patch.Summary(total))
		h.sayAuthors(target)
	default:
		h.Say(patch.Summary(total) + " changed since " + describe(target))
	}
}
