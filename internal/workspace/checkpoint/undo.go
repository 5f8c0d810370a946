package checkpoint

import (
	"context"
	"errors"
	"slices"

	"boxenv/internal/workspace/git"
)

// Undo restores a checkpoint, after saving what that overwrites.
type Undo struct {
	Store   Store
	Target  *Checkpoint
	Paths   []string // if any, only these files are restored
	Inspect func() git.Facts
}

// Pending returns what Run would change.
func (u Undo) Pending(ctx context.Context) (Changes, error) {
	now, err := u.Store.Look(ctx, u.Inspect(), u.Target)
	if err != nil {
		return Changes{}, err
	}
	return u.narrow(now), nil
}

func (u Undo) narrow(now *Checkpoint) Changes {
	if len(u.Paths) > 0 {
		return now.Since(u.Target).Under(u.Paths)
	}
	return now.Since(u.Target)
}

// Run restores the target. It returns what it took back, and the refs that are lost for good.
func (u Undo) Run(ctx context.Context) (reverted Changes, lost []string, err error) {
	// Without the remote, files that the checkpoint holds itself can still come back.
	repairErr := u.Store.Repair(ctx, u.Target)
	// Putting the ignore rules back may uncover files that a box hid with its own, hence a second round.
	for round := range 2 {
		pending, err := u.Pending(ctx)
		if err != nil {
			return reverted, lost, err
		}
		if repairErr != nil {
			pending = Changes{Files: slices.DeleteFunc(pending.Files, func(c Change) bool { return c.Old.InGit || c.Old.Path == "" })}
		}
		if pending.Empty() || round > 0 && !slices.ContainsFunc(pending.Files, func(c Change) bool { return c.Old.Path == "" && !c.IsFolder() }) {
			break
		}
		kind, label := BeforeUndo, "undo of "+u.Target.Label
		if u.Target.Kind == BeforeUndo { // So that a second try has the same target.
			kind, label = BeforeRedo, "redo"
		}
		saved, err := u.Store.keep(ctx, u.Inspect(), u.Target, kind, label)
		if err != nil {
			return reverted, lost, err
		}
		if repairErr == nil {
			pending = u.narrow(saved)
		}
		refs, err := u.Store.Revert(ctx, u.Target, pending)
		if err != nil {
			return reverted, lost, err
		}
		reverted.Files, reverted.Repos = append(reverted.Files, pending.Files...), append(reverted.Repos, pending.Repos...)
		lost = append(lost, refs...)
	}
	if repairErr != nil {
		return reverted, lost, repairErr
	}
	return reverted, lost, u.finish()
}

// finish marks the undo as done. Of the checkpoints that its attempts and rounds
// took, the first shows the tree as it was, so that is the one to redo.
func (u Undo) finish() error {
	all, err := u.Store.List()
	all = slices.DeleteFunc(all, func(c *Checkpoint) bool { return !c.Unfinished })
	for i, c := range all {
		if c.Unfinished = false; i < len(all)-1 {
			c.Kind = duringUndo
		}
		err = errors.Join(err, u.Store.saveHead(c))
	}
	return err
}
