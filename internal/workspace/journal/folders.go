package journal

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/guard"
)

// A run has an entry for the project, and one for each second folder. The project's is opened first and closed last.

// Entries are the entries of one run, in the order of their opening.
type Entries []*Entry

// Check is Run.Check for each.
func (b Entries) Check(ctx context.Context) (watched []string, _ error) {
	for _, r := range b {
		paths, err := r.Check(ctx)
		if err != nil {
			return nil, err
		}
		watched = append(watched, paths...)
	}
	return watched, nil
}

// Confirm names commits that a remote is known to have, so that a tracking ref which has moved to one is not doubted.
func (b Entries) Confirm(commits map[string]bool) {
	for _, r := range b {
		r.confirmed = commits
	}
}

// Finish is Run.Finish for each. The outcome's paths start at the project's root.
func (b Entries) Finish(ctx context.Context) (all Outcome, failures error) {
	outcomes := make([]Outcome, len(b))
	for i, r := range slices.Backward(b) {
		var err error
		outcomes[i], err = r.Finish(ctx)
		failures = errors.Join(failures, err)
	}
	for _, outcome := range outcomes {
		all = all.and(outcome)
	}
	return all, failures
}

// and adds what the same run left in a second folder.
func (o Outcome) and(other Outcome) Outcome {
	if o.Root == "" {
		return other
	}
	prefix, _ := filepath.Rel(o.Root, other.Root)
	join := func(own, others []string) []string {
		for _, path := range others {
			own = append(own, filepath.Join(prefix, path))
		}
		return own
	}
	o.Changes, o.Unrecorded = o.Changes.And(prefix+"/", other.Changes), errors.Join(o.Unrecorded, other.Unrecorded)
	o.Lost, o.Pipes, o.Edited = join(o.Lost, other.Lost), join(o.Pipes, other.Pipes), join(o.Edited, other.Edited)
	for _, item := range other.Held { // They share one quarantine.
		if !slices.ContainsFunc(o.Held, func(known guard.Item) bool { return known.ID == item.ID }) {
			o.Held = append(o.Held, item)
		}
	}
	return o
}

// foldersChanged reports whether a second folder has kept its checkpoint of this run, which undo finds through the project's.
func (r *Entry) foldersChanged() bool {
	return slices.ContainsFunc(r.checkpoint.Folders, func(root string) bool {
		history, _, err := checkpoint.Of(r.Project.Folder(root), r.program()).List()
		return err != nil || history.Find(func(c *checkpoint.Checkpoint) bool { return c.Run == r.Run }) != nil
	})
}

// itself returns a second folder as the project that it may be in its own right. Any other project stays as it is.
func itself(p project.Project) project.Project {
	p.Owner = ""
	return p
}
