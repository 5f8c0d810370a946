package journal

import (
	"context"
	"strings"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/guard"
)

// holdMisleadingRefs takes back the refs by which the user's later commands would overwrite a branch, or show something
// other than what they push. Each then waits for review as a loose ref.
func (e *Entry) holdMisleadingRefs(ctx context.Context) error {
	for _, was := range e.before.Repos {
		tree, isWritable := e.treeOf(was.Layout.Common)
		if !isWritable {
			continue
		}
		if err := e.holdMisleadingRefsOf(ctx, was, tree); err != nil {
			return err
		}
	}
	return nil
}

// holdMisleadingRefsOf deals with one repository. was is its state before the run, and tree the folder that it lies in.
func (e *Entry) holdMisleadingRefsOf(ctx context.Context, was checkpoint.Repo, tree string) error {
	repo := e.program().Repo(was.Layout)
	refs, err := repo.MisleadingRefs(ctx, was.Refs)
	if err != nil {
		return nil //nolint:nilerr // Refs that git cannot read mislead nobody, and the run's record names the damage.
	}
	if len(refs) == 0 {
		return nil
	}

	// A failure here must not keep the entry open, since undo would then be refused. The user is told instead.
	caveat := ""
	if err := repo.TakeBackRefs(ctx, refs, was.Refs); err != nil {
		caveat = "; it may still be in effect, so run `boxenv undo` (" + err.Error() + ")"
	}

	for _, ref := range refs {
		item := guard.Item{Path: ref.Path, Reason: ref.Why + caveat}
		content := strings.NewReader(ref.Value + "\n")
		if err := e.guard.Quarantine.Add(tree, item, 0o644, content); err != nil {
			return err
		}
	}
	return nil
}
