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

// Reading a draft takes a box, and only one box can have its layer. So each run leaves a summary, which anyone can look at.

// Summary is what a draft has done. The new content of its files is in Files.
type Summary struct {
	Changes checkpoint.Changes
	// LeftBehind is the work that never reaches the host: what no checkpoint would cover, the history of a new
	// repository, and refs of unusual kinds.
	LeftBehind []string
	Controls   []string // the same for git's settings and hooks
}

func (d *Draft) summaryFile() string { return filepath.Join(d.dir(), "summary") }

// Files returns the folder that has each file of the work tree that the draft has written.
func (d *Draft) Files() string { return d.layer(d.project.Root) }

// Stamp changes with each run in the draft.
func (d *Draft) Stamp() hostfs.Stamp { return hostfs.StampOf(d.dir()) }

// Enter comes before a box can write in the draft.
func (d *Draft) Enter() error { return store.Remove(d.summaryFile()) }

// Summarise finds the draft's commits, and leaves its summary for Inspect.
func (w *Work) Summarise(ctx context.Context) Summary {
	s := w.Summary
	s.Changes = s.Changes.WithCommits(ctx, w.Boxed)
	for i, repo := range s.Changes.Repos { // Their difference is all that is shown, and an index is large.
		s.Changes.Repos[i].Old, s.Changes.Repos[i].New = gitstate.State{Layout: repo.Old.Layout}, gitstate.State{Layout: repo.New.Layout}
	}
	if ctx.Err() == nil {
		_ = store.SaveUnsynced(w.draft.summaryFile(), formatVersion, s) // Then Inspect reads the draft.
	}
	return s
}

// Summary returns the one that the last run has left.
func (d *Draft) Summary() (Summary, error) {
	return store.LoadExisting[Summary](d.summaryFile(), formatVersion)
}

// Inspect returns the summary of a draft that need not be locked. Only where a run has left none does it read the
// draft, once, and Open waits for that.
func (d *Draft) Inspect(ctx context.Context, checkpoints checkpoint.Store, boxed git.Program) (Summary, error) {
	s, err := d.Summary()
	if err == nil {
		return s, nil
	}
	err = checkpoints.Locked(func() error {
		locked, err := tryOpen(d.project, d.Name)
		if locked != nil {
			defer locked.Close()
		}
		if err != nil {
			return err
		}
		work, err := locked.Work(ctx, checkpoints, boxed)
		if err == nil {
			s = work.Summarise(ctx)
		}
		return err
	})
	return s, err
}
