package journal

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// This file closes an entry: it does the guard's last checks, and records what the run has changed.

// Outcome is what a run has left behind.
type Outcome struct {
	Root string

	// Git has the facts after the run. It is zero if the run touched nothing.
	Git gitfacts.Facts

	Changes checkpoint.Changes

	// Lost lists the ignored paths that were too large for the checkpoint, and have shrunk or gone.
	Lost []string

	// Unrecorded is why the run's own changes could not be stored, if they could not.
	Unrecorded error

	// Held lists what the guard has taken since the run began.
	Held []guard.Item

	// Pipes lists the named pipes that were removed, because git would have waited on them.
	Pipes []string

	// Edited lists the files that direnv loads which were changed, and left so.
	Edited []string
}

// Finish closes the entry once the box is gone. If it fails, the entry stays for the next command.
func (e *Entry) Finish(ctx context.Context) (Outcome, error) {
	defer e.closeFiles()
	if e.filter != nil {
		e.filter.Close()
	}
	outcome := Outcome{Root: e.Project.Root}

	// A folder that is gone, or has a link in its place, cannot be checked, now or later.
	if !(hostfs.Tree{}).Exists(e.Project.Root) {
		return outcome, os.RemoveAll(e.dir)
	}
	if err := checkRoot(e.Project); err != nil {
		removeErr := os.RemoveAll(e.dir)
		return outcome, errors.Join(err, removeErr)
	}

	closeErr := e.checkAndClose(ctx, &outcome)

	// The user is told of what is held even if a step has failed.
	held, listErr := e.guard.Quarantine.Items(e.Baseline.Start)
	outcome.Held = held
	return outcome, errors.Join(closeErr, listErr)
}

// closeFiles gives up this process's locks on the entry. Either file may be nil, which Close accepts.
func (e *Entry) closeFiles() {
	e.boxFile.Close()
	e.ownerFile.Close()
}

func (e *Entry) checkAndClose(ctx context.Context, outcome *Outcome) error {
	// Git's controls are made safe first, since the later steps run git.
	err := withGuardLock(e.Project, func() error {
		edited, guardErr := e.guard.Finish(ctx)
		outcome.Edited = edited

		// What the filter has kept aside is held even if the guard has failed.
		asideErr := e.holdAside(ctx)
		return errors.Join(guardErr, asideErr)
	})
	if err != nil {
		return err
	}

	if e.Checkpoint == "" {
		return e.closeWithoutCheckpoint(ctx, outcome)
	}
	return e.checkpoints().Locked(func() error { return e.closeWithCheckpoint(ctx, outcome) })
}

func (e *Entry) closeWithCheckpoint(ctx context.Context, outcome *Outcome) error {
	checkpoints := e.checkpoints()
	isLoaded := e.loadCheckpoint()

	sweepErr := e.sweepAndRecord(ctx, outcome)
	outcome.Lost = checkpoints.Lost(e.before, outcome.Changes.Moves)
	if sweepErr != nil {
		return sweepErr
	}
	if err := e.clearMarks(); err != nil {
		return err
	}

	// A run that has changed nothing leaves nothing to undo. If its checkpoint stays listed after a failure here,
	// restoring it only brings back what is there.
	if outcome.Changes.Empty() && e.before.Kind != checkpoint.BeforeApply && !e.secondFolderChanged() {
		if isLoaded {
			_ = checkpoints.RetireLoaded(e.before)
		} else {
			_ = checkpoints.Retire(e.Checkpoint)
		}
	}

	if err := os.RemoveAll(e.dir); err != nil {
		return err
	}
	return checkpoints.Tidy(e.before, InUse(e.Project.Dirs))
}

// loadCheckpoint makes sure that e.before is set, and reports whether it is the real one. If that is damaged, an empty
// one stands in for it, so that the guard can still do its part.
func (e *Entry) loadCheckpoint() bool {
	if e.before != nil {
		return true
	}

	before, err := e.checkpoints().Load(e.Checkpoint)
	if err != nil {
		e.before = &checkpoint.Checkpoint{ID: e.Checkpoint}
		return false
	}
	e.before = before
	return true
}

// sweepAndRecord has the guard check the whole tree, and records what the run has changed.
func (e *Entry) sweepAndRecord(ctx context.Context, outcome *Outcome) error {
	// Even then the guard sweeps, since it also guards files that no checkpoint covers.
	if e.checkpoints().Untouched(e.before) {
		return e.sweep(ctx, e.newEnvrcs(e.before))
	}

	if err := e.clearTheWay(outcome); err != nil {
		return err
	}
	if err := e.holdMisleadingRefs(ctx); err != nil {
		return err
	}
	facts := e.inspect(ctx)
	if err := e.noteMoves(ctx, facts); err != nil {
		return err
	}

	after, err := e.recordTree(ctx, facts, outcome)
	if err != nil {
		return err
	}

	sweepBegan := time.Now()
	paths := append(after.Paths(), e.newEnvrcs(after)...)
	if err := e.sweep(ctx, paths); err != nil {
		return err
	}
	if err := e.examineCommitsAlone(ctx); err != nil {
		return err
	}

	// What the sweep has taken is no longer in the tree, so the record is made again. Finish reports a quarantine that
	// cannot be listed.
	newlyHeld, _ := e.guard.Quarantine.Items(sweepBegan)
	if len(newlyHeld) > 0 {
		after, err = e.recordTree(ctx, facts, outcome)
		if err != nil {
			return err
		}
	}

	outcome.Git = facts
	outcome.Changes = after.Since(e.before)
	return nil
}

// recordTree stores the work tree as the end of the run, and returns it. If that fails, it notes why in the outcome and
// only scans the tree: a full disk must not keep the guard from its work.
func (e *Entry) recordTree(
	ctx context.Context, facts gitfacts.Facts, outcome *Outcome,
) (*checkpoint.Checkpoint, error) {
	after, err := e.checkpoints().Record(ctx, facts, e.before, e.sharedReasons())
	outcome.Unrecorded = err
	if err != nil {
		return e.checkpoints().Scan(ctx, facts, e.before)
	}
	return after, nil
}

// closeWithoutCheckpoint closes the entry of a second folder that is only guarded.
func (e *Entry) closeWithoutCheckpoint(ctx context.Context, outcome *Outcome) error {
	e.before = &checkpoint.Checkpoint{}

	// The guard sweeps even if the repository could not be checked.
	repoErr := e.checkRepository(ctx, outcome)
	sweepErr := e.sweep(ctx, nil)
	if err := errors.Join(repoErr, sweepErr); err != nil {
		return err
	}

	if err := e.examineCommitsAlone(ctx); err != nil {
		return err
	}
	if err := e.clearMarks(); err != nil {
		return err
	}
	return os.RemoveAll(e.dir)
}

// checkRepository notes the moved tracking refs of a folder without a checkpoint, if it has a repository.
func (e *Entry) checkRepository(ctx context.Context, outcome *Outcome) error {
	if e.Project.Git.Dir == "" {
		return nil
	}
	if err := e.clearTheWay(outcome); err != nil {
		return err
	}
	return e.noteMoves(ctx, e.inspect(ctx))
}

// sweep has the guard check the paths that it knows, and those of paths that are sites.
func (e *Entry) sweep(ctx context.Context, paths []string) error {
	return withGuardLock(e.Project, func() error { return e.guard.Sweep(ctx, paths) })
}

// inspect returns git's facts about the work tree, without asking a remote.
func (e *Entry) inspect(ctx context.Context) gitfacts.Facts {
	repo := e.program().Repo(e.Project.Layout())
	return gitinspect.Inspect(ctx, repo, gitinspect.Offline, gitinspect.Doubts{})
}

// clearTheWay readies the tree for git and for a scan. It restores access to the folders that the run has closed, so
// that nothing can hide in one. It removes the pipes that the run has left for git to wait on, and notes them.
func (e *Entry) clearTheWay(outcome *Outcome) error {
	uncovered := map[string]bool{}
	for _, path := range e.before.Uncovered() {
		uncovered[filepath.Join(e.Project.Root, path)] = true
	}

	var errs []error
	for _, tree := range e.Project.Trees() {
		for _, pipe := range e.openFoldersAndFindPipes(tree, uncovered) {
			outcome.Pipes = append(outcome.Pipes, e.Project.Relative(pipe))
			errs = append(errs, store.Under(tree, pipe, removeFromAnyFolder))
		}
	}
	return errors.Join(errs...)
}

// openFoldersAndFindPipes walks a tree, but not the folders in skipped or those that stay unreadable.
func (e *Entry) openFoldersAndFindPipes(tree string, skipped map[string]bool) []string {
	var pipes []string
	_ = filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error { // It returns no error.
		if err != nil || (entry.IsDir() && skipped[path]) {
			return fs.SkipDir
		}

		isClosedFolder := entry.IsDir() && unix.Access(path, unix.R_OK|unix.X_OK) != nil
		if isClosedFolder && e.IsNew(path) {
			_ = store.RestoreAccess(tree, path) // This fails for another user's folder, which no box can have made.
			return nil
		}

		if e.Project.Layout().WouldWaitOn(path, entry.Type()) && e.IsNew(path) {
			pipes = append(pipes, path)
		}
		return nil
	})
	return pipes
}

// removeFromAnyFolder removes a file, even from a folder that is read-only.
func removeFromAnyFolder(root *os.Root, path string) error {
	if err := store.MakeDir(root, filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return root.Remove(path)
}

// secondFolderChanged reports whether a second folder may have kept its checkpoint of this run. Undo finds that one
// through the project's, which therefore has to stay too.
func (e *Entry) secondFolderChanged() bool {
	isOfThisRun := func(c *checkpoint.Checkpoint) bool { return c.Run == e.Run }

	for _, root := range e.before.Folders {
		history, _, err := checkpoint.Of(e.Project.Folder(root), e.program()).List()
		if err != nil || slices.ContainsFunc(history, isOfThisRun) {
			return true
		}
	}
	return false
}
