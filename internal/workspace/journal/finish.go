package journal

import (
	"context"
	"errors"
	"os"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/guard"
)

// Outcome is what a run left behind.
type Outcome struct {
	Root    string
	Changes checkpoint.Changes
	Seized  []guard.Item
	Edited  []string // files that the shell loads, which were changed and left so
}

// Finish closes the entry once the box is gone. If it fails, the entry stays for the next command.
func (r *Run) Finish(ctx context.Context) (Outcome, error) {
	defer r.owner.Close()
	defer r.witness.Close()
	outcome := Outcome{Root: r.Project.Root}
	if !(hostfs.Tree{}).Exists(r.Project.Root) {
		return outcome, os.RemoveAll(r.dir)
	}
	err := r.locked(func() (err error) {
		outcome.Edited, err = r.guard.Finish(ctx)
		return err
	})
	if err == nil {
		err = r.checkpoints().Locked(func() error { return r.compare(ctx, &outcome) })
	}
	var listErr error
	outcome.Seized, listErr = r.guard.Quarantine.Items(r.Baseline.Start)
	return outcome, errors.Join(err, listErr)
}

func (r *Run) compare(ctx context.Context, outcome *Outcome) (err error) {
	checkpoints := r.checkpoints()
	if r.checkpoint == nil {
		if r.checkpoint, err = checkpoints.Load(r.Checkpoint); err != nil {
			r.checkpoint = &checkpoint.Checkpoint{ID: r.Checkpoint} // The guard's part can still be done.
		}
	}
	if checkpoints.Untouched(r.checkpoint) {
		err = r.locked(func() error { return r.guard.Sweep(ctx, nil) })
	} else {
		outcome.Changes, err = r.sweep(ctx)
	}
	if err != nil {
		return err
	}
	traceless := outcome.Changes.Empty() && checkpoints.Drop(r.checkpoint)
	if err := os.RemoveAll(r.dir); err != nil || traceless {
		return err
	}
	var inUse []string
	for _, other := range others(r.Project.Dirs) {
		inUse = append(inUse, other.Checkpoint)
	}
	return checkpoints.Prune(time.Now(), inUse)
}

// sweep does the guard's last part, and returns what the run changed.
func (r *Run) sweep(ctx context.Context) (checkpoint.Changes, error) {
	layout := r.Project.Git
	layout.Root = r.Project.Root
	facts := r.program().Repo(layout).Inspect(ctx, git.Offline, git.Doubts{})
	if err := r.noteMoves(ctx, facts); err != nil {
		return checkpoint.Changes{}, err
	}
	now, err := r.checkpoints().Look(ctx, facts, r.checkpoint)
	if err != nil {
		return checkpoint.Changes{}, err
	}
	before := time.Now()
	if err := r.locked(func() error { return r.guard.Sweep(ctx, now.Paths()) }); err != nil {
		return checkpoint.Changes{}, err
	}
	if seized, _ := r.guard.Quarantine.Items(before); len(seized) > 0 {
		if now, err = r.checkpoints().Look(ctx, facts, r.checkpoint); err != nil {
			return checkpoint.Changes{}, err
		}
	}
	return now.Since(r.checkpoint), nil
}
