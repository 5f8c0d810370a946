package journal

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/notify"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/guard"
)

// This file is the guard's work on the sites while a run lasts. A site is a place where an editor, an agent or another
// tool on the host finds something to run. The four exported methods serve the watcher, and need no lock.

// Matters reports whether a change at path calls for CheckSites.
func (e *Entry) Matters(path string) bool { return e.guard.Matters(path) }

// IsNew reports a file or folder that has changed since the run began.
func (e *Entry) IsNew(path string) bool { return !hostfs.StampOf(path).Before(e.Baseline.Start) }

// Reach says how closely the guard needs a folder watched. usual is what git's ignore rules suggest.
func (e *Entry) Reach(dir string, usual notify.Reach) notify.Reach {
	// A folder without a checkpoint has a listing, which decides in place of git.
	if listing := e.Baseline.Listing; listing != nil {
		if listing.Enters(e.Project.Relative(dir)) {
			return notify.Whole
		}
		return notify.Skip
	}

	if usual == notify.Skip && e.Baseline.LeadsToProgram(dir) {
		return notify.Top
	}
	return usual
}

// Reveal lets its owner list a folder that the run has left open only to those who know a file's name. A folder that
// nobody can enter hides nothing that could run, and test suites make such folders, so that one stays as it is.
func (e *Entry) Reveal(dir string) {
	const ownerEnters = 0o100

	info, err := os.Lstat(dir)
	if err != nil || info.Mode()&ownerEnters == 0 || !e.IsNew(dir) {
		return
	}
	_ = store.RestoreAccess(e.Project.Root, dir) // This fails for another user's folder, which no box can have made.
}

// checkSites is Entries.CheckSites for one entry.
func (e *Entry) checkSites(ctx context.Context, lock sync.Locker, patient bool) (waiting bool, err error) {
	lock.Lock()
	edits := e.guard.Edits(patient)
	lock.Unlock()

	// Finding out where each version comes from may wait for git or a remote, so the lock is free meanwhile.
	e.guard.History.Trace(ctx, edits)
	if err := ctx.Err(); err != nil {
		return false, err
	}

	lock.Lock()
	baselineChanged, err := e.settle(edits)
	if baselineChanged {
		_ = e.save() // With an older baseline, the guard only has more to ask about.
	}
	lock.Unlock()
	if err != nil {
		return false, err
	}

	return edits.Waiting, e.examineCommits(ctx, lock)
}

// settle has the guard hold or accept each of edits. The baseline may have changed even if it fails.
func (e *Entry) settle(edits *guard.Edits) (baselineChanged bool, err error) {
	if edits.Empty() {
		return false, nil
	}

	err = withGuardLock(e.Project, func() error {
		changed, err := e.guard.Settle(edits)
		baselineChanged = changed
		return err
	})
	return baselineChanged, err
}

// newEnvrcs returns each .envrc that the run has written in an ignored folder, as far as a checkpoint shows. In a
// folder that the checkpoint leaves out, only the top is checked.
func (e *Entry) newEnvrcs(c *checkpoint.Checkpoint) []string {
	candidates := c.IgnoredNamed(envrcfile.Name)
	for _, left := range c.Left {
		candidates = append(candidates, filepath.Join(left.Path, envrcfile.Name))
	}

	var paths []string
	for _, path := range candidates {
		if e.IsNew(filepath.Join(e.Project.Root, path)) {
			paths = append(paths, path)
		}
	}
	return paths
}
