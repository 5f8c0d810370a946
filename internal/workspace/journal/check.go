package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// maxHeld is how many of the shell's files the guard takes from one run before it ends that run.
const maxHeld = 20

// ErrStopped reports a run that the guard has ended.
var ErrStopped = errors.New("the guard stopped this run")

// Check is the guard's work while the box runs. It returns the paths to watch, or an error if the run has to end.
func (r *Entry) Check(ctx context.Context) ([]string, error) {
	// Taken first: what changes during the check gets another one.
	now := r.fingerprint()
	if now == r.seen {
		return r.guard.Watched(), nil
	}
	first := r.seen == ""
	r.seen = now
	if err := r.locked(func() error { return r.guard.Check(ctx) }); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStopped, err)
	}
	if !first {
		_ = r.save() // With an older baseline, the guard only has more to ask about.
	}
	items, err := r.guard.Quarantine.Items(r.Baseline.Start)
	r.held = items
	if mustStop(items) {
		return nil, ErrStopped
	}
	return r.guard.Watched(), err
}

// mustStop takes all that was held since a run began. Any box of the project may have done it, so all of them stop.
func mustStop(held []guard.Item) bool {
	held = slices.DeleteFunc(slices.Clone(held), func(item guard.Item) bool { return item.AtSite })
	return len(held) > maxHeld || slices.ContainsFunc(held, func(item guard.Item) bool { return item.Stops })
}

func (r *Entry) fingerprint() string {
	var all strings.Builder
	add := func(path string) {
		if info, err := os.Lstat(path); err == nil {
			stamp := hostfs.StampFromInfo(info)
			if info.IsDir() && !strings.HasSuffix(path, "/") {
				stamp = hostfs.Stamp{Inode: stamp.Inode} // Only its place matters.
			}
			fmt.Fprintln(&all, path, info.Mode(), stamp)
		}
	}
	for _, path := range r.guard.Watched() {
		if add(path); strings.HasSuffix(path, "/") && path != r.guard.Quarantine.Dir+"/" {
			for _, entry := range (hostfs.Tree{}).List(path) {
				add(path + entry.Name())
			}
		}
	}
	return all.String()
}

// Outcome is what a run left behind.
type Outcome struct {
	Root       string
	Git        gitfacts.Facts // zero if the run changed nothing
	Changes    checkpoint.Changes
	Lost       []string // ignored paths that were too large for the checkpoint, and have shrunk or gone
	Unrecorded error    // why the run's own changes could not be stored
	Held       []guard.Item
	Pipes      []string // removed, because git would have waited on them
	Edited     []string // files that the shell loads, which were changed and left so
}

// Finish closes the entry once the box is gone. If it fails, the entry stays for the next command.
func (r *Entry) Finish(ctx context.Context) (Outcome, error) {
	defer r.owner.Close()
	defer r.boxFile.Close()
	if r.filter != nil {
		r.filter.Close()
	}
	outcome := Outcome{Root: r.Project.Root}
	if !(hostfs.Tree{}).Exists(r.Project.Root) {
		return outcome, os.RemoveAll(r.dir)
	}
	if diverted := r.checkRoot(); diverted != nil { // Like one that is gone, it is not checked again.
		removeErr := os.RemoveAll(r.dir)
		return outcome, errors.Join(diverted, removeErr)
	}
	err := r.locked(func() (err error) {
		outcome.Edited, err = r.guard.Finish(ctx)
		asideErr := r.holdAside(ctx) // What the filter kept aside is held even if the guard has failed.
		return errors.Join(err, asideErr)
	})
	if err == nil && r.Checkpoint == "" {
		err = r.onlySweep(ctx, &outcome)
	} else if err == nil {
		err = r.checkpoints().Locked(func() error { return r.compare(ctx, &outcome) })
	}
	var listErr error
	outcome.Held, listErr = r.guard.Quarantine.Items(r.Baseline.Start)
	return outcome, errors.Join(err, listErr)
}

func (r *Entry) compare(ctx context.Context, outcome *Outcome) (err error) {
	checkpoints := r.checkpoints()
	if r.checkpoint == nil {
		if r.checkpoint, err = checkpoints.Load(r.Checkpoint); err != nil {
			r.checkpoint = &checkpoint.Checkpoint{ID: r.Checkpoint} // The guard's part can still be done.
		}
	}
	if checkpoints.Untouched(r.checkpoint) {
		err = r.locked(func() error { return r.guard.Sweep(ctx, r.newEnvrcs(r.checkpoint)) })
	} else if outcome.Pipes, err = r.clearTheWay(); err == nil {
		err = r.sweep(ctx, outcome)
	}
	if outcome.Lost = checkpoints.Lost(r.checkpoint, outcome.Changes.Moves); err == nil {
		err = r.clearMarks()
	}
	if err != nil {
		return err
	}
	if outcome.Changes.Empty() && r.checkpoint.Kind != checkpoint.BeforeApply && !r.foldersChanged() {
		if r.checkpoint.Kind == "" { // It could not be loaded.
			_ = checkpoints.Retire(r.checkpoint.ID)
		} else {
			_ = checkpoints.RetireLoaded(r.checkpoint) // If it stays listed, it only restores what is there.
		}
	}
	if err := os.RemoveAll(r.dir); err != nil {
		return err
	}
	return checkpoints.Tidy(r.checkpoint, InUse(r.Project.Dirs))
}

// onlySweep is compare for a folder that has no checkpoint.
func (r *Entry) onlySweep(ctx context.Context, outcome *Outcome) (err error) {
	if r.checkpoint = (&checkpoint.Checkpoint{}); r.Project.Git.Dir != "" {
		if outcome.Pipes, err = r.clearTheWay(); err == nil {
			err = r.noteMoves(ctx, gitinspect.Inspect(ctx, r.program().Repo(r.Project.Layout()), gitinspect.Offline, gitinspect.Doubts{}))
		}
	}
	// The guard sweeps even if the steps above have failed.
	sweepErr := r.locked(func() error { return r.guard.Sweep(ctx, nil) })
	if err := errors.Join(err, sweepErr); err != nil {
		return err
	}
	if err := r.ExamineCommits(ctx); err != nil {
		return err
	}
	if err := r.clearMarks(); err != nil {
		return err
	}
	return os.RemoveAll(r.dir)
}

// clearTheWay unlocks the folders that the run has left unreadable, so that nothing can hide in one, and removes the
// pipes that it has left for git to wait on. It returns those.
func (r *Entry) clearTheWay() (pipes []string, err error) {
	ignored := map[string]bool{}
	for _, path := range r.checkpoint.Uncovered() {
		ignored[filepath.Join(r.Project.Root, path)] = true
	}
	isNew := func(path string) bool { return !hostfs.StampOf(path).Before(r.Baseline.Start) }
	for _, tree := range r.Project.Trees() {
		_ = filepath.WalkDir(tree, func(path string, entry fs.DirEntry, walkErr error) error {
			switch {
			case walkErr != nil || entry.IsDir() && ignored[path]:
				return fs.SkipDir
			case entry.IsDir() && unix.Access(path, unix.R_OK|unix.X_OK) != nil && isNew(path):
				_ = store.RestoreAccess(tree, path) // No box has made one that is another user's.
			case r.Project.Layout().WouldWaitOn(path, entry.Type()) && isNew(path):
				pipes = append(pipes, r.Project.Relative(path))
				removeErr := store.Under(tree, path, removeIn)
				err = errors.Join(err, removeErr)
			}
			return nil
		})
	}
	return pipes, err
}

// removeIn works in a folder that is read-only too.
func removeIn(root *os.Root, path string) error {
	if err := store.MakeDir(root, filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return root.Remove(path)
}

// sweep does the guard's last part, and records what the run changed.
func (r *Entry) sweep(ctx context.Context, outcome *Outcome) error {
	if err := r.holdMisleadingRefs(ctx); err != nil {
		return err
	}
	facts := gitinspect.Inspect(ctx, r.program().Repo(r.Project.Layout()), gitinspect.Offline, gitinspect.Doubts{})
	if err := r.noteMoves(ctx, facts); err != nil {
		return err
	}
	look := func() (now *checkpoint.Checkpoint, err error) {
		if now, outcome.Unrecorded = r.checkpoints().Record(ctx, facts, r.checkpoint, r.shared()); outcome.Unrecorded != nil {
			return r.checkpoints().Scan(ctx, facts, r.checkpoint) // A full disk must not keep the guard from its work.
		}
		return now, nil
	}
	now, err := look()
	if err != nil {
		return err
	}
	before := time.Now()
	paths := append(now.Paths(), r.newEnvrcs(now)...)
	if err := r.locked(func() error { return r.guard.Sweep(ctx, paths) }); err != nil {
		return err
	}
	if err := r.ExamineCommits(ctx); err != nil {
		return err
	}
	if held, _ := r.guard.Quarantine.Items(before); len(held) > 0 {
		if now, err = look(); err != nil {
			return err
		}
	}
	outcome.Git, outcome.Changes = facts, now.Since(r.checkpoint)
	return nil
}
