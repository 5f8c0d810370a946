package journal

import (
	"context"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/guard"
)

// holdMisleadingRefs takes back the refs by which the user's later commands would overwrite a branch, or show
// something other than what they push. Each waits for review as a loose ref.
func (r *Entry) holdMisleadingRefs(ctx context.Context) error {
	trees := r.Project.Trees()
	for _, was := range r.checkpoint.Repos {
		at := slices.IndexFunc(trees, func(tree string) bool { return hostfs.Within(was.Layout.Common, tree) })
		if at < 0 {
			continue // No box can write it.
		}
		repo := r.program().Repo(was.Layout)
		refs, err := repo.MisleadingRefs(ctx, was.Refs)
		if err != nil || len(refs) == 0 {
			continue // Refs that git cannot read mislead nobody, and the run's record names the damage.
		}
		// A failure must not keep the run's books open, since undo would then be refused.
		caveat := ""
		if err := repo.TakeBackRefs(ctx, refs, was.Refs); err != nil {
			caveat = "; it may still be in effect, so run `boxenv undo` (" + err.Error() + ")"
		}
		for _, ref := range refs {
			item := guard.Item{Path: ref.Path, Reason: ref.Why + caveat}
			content := strings.NewReader(ref.Value + "\n")
			if err := r.guard.Quarantine.Add(trees[at], item, 0o644, content); err != nil {
				return err
			}
		}
	}
	return nil
}
