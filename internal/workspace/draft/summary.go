package draft

import (
	"context"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitstate"
)

// Reading a draft takes a box, and only one box at a time can have its layers. So each run leaves a summary of the
// draft, which any command can read.

// Summary is what a draft has done. The new content of its files is in Draft.Files. Its fields are stored by name.
type Summary struct {
	Changes checkpoint.Changes

	// LeftBehind lists the work that an apply does not bring to the host: what no checkpoint would cover, the history
	// of a new repository, and refs of unusual kinds.
	LeftBehind []string

	// Controls lists git's configs and hooks that the draft has changed. An apply does not bring those either.
	Controls []string
}

func (d *Draft) summaryFile() string { return filepath.Join(d.dir(), "summary") }

// Stamp changes with each run in the draft.
func (d *Draft) Stamp() hostfs.Stamp { return hostfs.StampOf(d.dir()) }

// Enter is called before a box can write in the draft. It removes the summary, which would be out of date if that run
// were killed.
func (d *Draft) Enter() error { return store.Remove(d.summaryFile()) }

// Summarise returns the work's summary with its commits filled in, and stores it.
func (w *Work) Summarise(ctx context.Context) Summary {
	summary := w.Summary
	summary.Changes = summary.Changes.WithCommits(ctx, w.boxedRepo)

	// Only the difference between the two states is shown, and each has a whole index, which is large.
	for i := range summary.Changes.Repos {
		repo := &summary.Changes.Repos[i]
		repo.Old = gitstate.State{Layout: repo.Old.Layout}
		repo.New = gitstate.State{Layout: repo.New.Layout}
	}

	// After an interruption the list of commits may be short, so it is not stored.
	if ctx.Err() == nil {
		_ = store.SaveUnsynced(w.draft.summaryFile(), formatVersion, summary) // Without it, Inspect reads the draft.
	}
	return summary
}

// Summary returns the summary that the last run has left.
func (d *Draft) Summary() (Summary, error) {
	return store.LoadExisting[Summary](d.summaryFile(), formatVersion)
}

// Inspect returns the summary of a draft that need not be locked. Only if the last run has left none does it lock and
// read the draft, and Open waits for that. boxed is as for Draft.Work.
func (d *Draft) Inspect(ctx context.Context, checkpoints checkpoint.Store, boxed git.Program) (Summary, error) {
	if summary, err := d.Summary(); err == nil {
		return summary, nil
	}

	var summary Summary
	err := checkpoints.Locked(func() error {
		locked, err := tryOpen(d.project, d.Name)
		if locked != nil {
			defer locked.Close()
		}
		if err != nil {
			return err
		}

		work, err := locked.Work(ctx, checkpoints, boxed)
		if err != nil {
			return err
		}
		summary = work.Summarise(ctx)
		return nil
	})
	return summary, err
}
