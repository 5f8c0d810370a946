package journal

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/guard"
)

// Entries are those of one run: the project's, and then one for each second folder.
type Entries []*Entry

// Check calls Entry.Check on each of the entries.
func (entries Entries) Check(ctx context.Context) ([]string, error) {
	var watched []string
	for _, e := range entries {
		paths, err := e.Check(ctx)
		if err != nil {
			return nil, err
		}
		watched = append(watched, paths...)
	}
	return watched, nil
}

// Held returns what the guard has taken since the run began and the user has not decided on, as of the last Check.
func (entries Entries) Held() []guard.Item {
	if len(entries) == 0 {
		return nil
	}

	// They share one quarantine, and the project's entry began first, so its list has everything.
	return entries[0].held
}

// Notice tells the guards of paths that have been written. It needs the lock under which Check is called.
func (entries Entries) Notice(paths []string) {
	grown := map[*Entry]bool{}
	for _, path := range paths {
		e := entries.innermost(path)
		if e != nil && e.guard.Notice(path) {
			grown[e] = true
		}
	}

	// The stored baseline matters only after kill -9. If saving it fails, the last check then still finds all of these
	// paths but those deep in ignored folders.
	for e := range grown {
		_ = e.save()
	}
}

// innermost returns the entry of the innermost folder that contains path, or nil.
func (entries Entries) innermost(path string) *Entry {
	var found *Entry
	for _, e := range entries {
		if !hostfs.Within(path, e.Project.Root) {
			continue
		}
		if found == nil || len(e.Project.Root) > len(found.Project.Root) {
			found = e
		}
	}
	return found
}

// CheckSites holds each file at a site that would now run something new, and examines new commits. An error means that
// the run has to end.
//
// With patient, it leaves a file alone for a while if that is still being written, and then reports that it is waiting.
// lock is the one under which Check is called. CheckSites takes it itself, but not while it asks git or a remote.
func (entries Entries) CheckSites(ctx context.Context, lock sync.Locker, patient bool) (waiting bool, err error) {
	for _, e := range entries {
		isWaiting, err := e.checkSites(ctx, lock, patient)
		if err != nil {
			return false, fmt.Errorf("%w: %w", ErrStopped, err)
		}
		if isWaiting {
			waiting = true
		}
	}
	return waiting, nil
}

// Confirm names commits that a remote is known to have, so that a tracking ref which has moved to one is not doubted.
func (entries Entries) Confirm(commits map[string]bool) {
	for _, e := range entries {
		e.confirmed = commits
	}
}

// Finish is Entry.Finish for each, whether or not another has failed. The outcome's paths start at the project's root.
func (entries Entries) Finish(ctx context.Context) (Outcome, error) {
	// The project's entry is closed last, since whether its checkpoint stays depends on those of the second folders.
	outcomes := make([]Outcome, len(entries))
	var errs []error
	for i, e := range slices.Backward(entries) {
		outcome, err := e.Finish(ctx)
		outcomes[i] = outcome
		errs = append(errs, err)
	}

	var all Outcome
	for _, outcome := range outcomes {
		all = all.and(outcome)
	}
	return all, errors.Join(errs...)
}

// and returns o with what the same run has left in a second folder.
func (o Outcome) and(other Outcome) Outcome {
	if o.Root == "" {
		return other
	}
	folder, _ := filepath.Rel(o.Root, other.Root) // Rel cannot fail on absolute paths.

	o.Changes = o.Changes.And(folder+"/", other.Changes)
	o.Unrecorded = errors.Join(o.Unrecorded, other.Unrecorded)
	o.Lost = appendUnder(o.Lost, folder, other.Lost)
	o.Pipes = appendUnder(o.Pipes, folder, other.Pipes)
	o.Edited = appendUnder(o.Edited, folder, other.Edited)

	// The two share one quarantine, so most items are in both lists.
	for _, item := range other.Held {
		if !slices.ContainsFunc(o.Held, func(known guard.Item) bool { return known.ID == item.ID }) {
			o.Held = append(o.Held, item)
		}
	}
	return o
}

// appendUnder appends paths to list, each with a folder before it.
func appendUnder(list []string, folder string, paths []string) []string {
	for _, path := range paths {
		list = append(list, filepath.Join(folder, path))
	}
	return list
}
