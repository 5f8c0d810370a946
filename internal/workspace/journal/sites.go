package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/notify"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmirror"
	"boxenv/internal/workspace/guard"
)

// This file is the guard's work on the sites while a run lasts, and on the commits that are made meanwhile.

const envrcName = ".envrc"

// Matters reports whether a change at path calls for CheckSites. Like the next three, it needs no lock.
func (r *Entry) Matters(path string) bool { return r.guard.Matters(path) }

// IsNew reports a file or folder that has changed since the run began.
func (r *Entry) IsNew(path string) bool { return !hostfs.StampOf(path).Before(r.Baseline.Start) }

// Reach says how closely the guard needs a folder watched, given what git's ignore rules suggest.
func (r *Entry) Reach(dir string, usual notify.Reach) notify.Reach {
	if listing := r.Baseline.Listing; listing != nil {
		if listing.Enters(r.Project.Relative(dir)) {
			return notify.Whole
		}
		return notify.Skip
	}
	if usual == notify.Skip && r.Baseline.LeadsToProgram(dir) {
		return notify.Top
	}
	return usual
}

// Reveal lets its owner list a folder that the run has left open only to those who know a file's name.
// A folder that nobody can enter hides nothing that could run, and tests make such folders, so it stays as it is.
func (r *Entry) Reveal(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.Mode()&0o100 != 0 && r.IsNew(dir) {
		_ = store.RestoreAccess(r.Project.Root, dir) // No box has made one that is another user's.
	}
}

// CheckSites is Run.CheckSites for each.
func (b Entries) CheckSites(ctx context.Context, lock sync.Locker, patient bool) (waiting bool, _ error) {
	for _, r := range b {
		itsWaiting, err := r.CheckSites(ctx, lock, patient)
		if err != nil {
			return false, fmt.Errorf("%w: %w", ErrStopped, err)
		}
		waiting = waiting || itsWaiting
	}
	return waiting, nil
}

// Notice tells the guards of paths that have been written. It needs the lock under which Check is called.
func (b Entries) Notice(paths []string) {
	grown := map[*Entry]bool{}
	for _, path := range paths {
		if r := b.innermost(path); r != nil && r.guard.Notice(path) {
			grown[r] = true
		}
	}
	for r := range grown {
		_ = r.save() // After kill -9, the last check finds all but those deep in ignored folders by itself.
	}
}

func (b Entries) innermost(path string) (found *Entry) {
	for _, r := range b {
		if hostfs.Within(path, r.Project.Root) && (found == nil || len(r.Project.Root) > len(found.Project.Root)) {
			found = r
		}
	}
	return found
}

// CheckSites holds what would now run something new, and examines new commits. With patient, it leaves alone for a
// while what is still being written, and then reports that it is waiting. lock is the one under which Check is called.
// It is not held while git or a remote is asked.
func (r *Entry) CheckSites(ctx context.Context, lock sync.Locker, patient bool) (waiting bool, _ error) {
	lock.Lock()
	edits := r.guard.Edits(patient)
	lock.Unlock()

	r.guard.History.Trace(ctx, edits)
	if err := ctx.Err(); err != nil {
		return false, err
	}

	lock.Lock()
	settled, err := r.settle(edits)
	if settled {
		_ = r.save() // With an older baseline, the guard only has more to ask about.
	}
	lock.Unlock()
	if err != nil {
		return false, err
	}
	return edits.Waiting, r.examine(ctx, lock)
}

func (r *Entry) settle(edits *guard.Edits) (changed bool, _ error) {
	if edits.Empty() {
		return false, nil
	}
	err := r.locked(func() (err error) {
		changed, err = r.guard.Settle(edits)
		return err
	})
	return changed, err
}

// Held returns what the guard has taken since the run began and the user has not decided on, as of the last Check.
func (b Entries) Held() []guard.Item {
	if len(b) == 0 {
		return nil
	}
	return b[0].held // They share one quarantine, and the project's began first.
}

// ExamineCommits notes the guarded versions that have come into git since the last call.
func (r *Entry) ExamineCommits(ctx context.Context) error { return r.examine(ctx, new(sync.Mutex)) }

func (r *Entry) examine(ctx context.Context, lock sync.Locker) error {
	b, layout, began := r.Baseline, r.Project.Git, time.Now()
	if layout.Dir == "" {
		return nil
	}
	lock.Lock()
	since, known := b.ExaminedAt, slices.Concat(b.Tips, b.Examined)
	lock.Unlock()
	newRefs, newIndex := layout.RefsChanged(since), layout.IndexChanged(since)
	if !newRefs && !newIndex {
		return nil
	}
	screen := r.screen(lock)
	var tips []string
	if newRefs {
		var err error
		if tips, err = screen.Commits(ctx, known); err != nil {
			return err
		}
	}
	if newIndex {
		if err := screen.Index(ctx); err != nil {
			return err
		}
	}
	lock.Lock()
	defer lock.Unlock()
	b.Examined, b.ExaminedAt = append(b.Examined, tips...), began
	if len(tips) > 0 && r.dir != "" {
		_ = r.save() // After kill -9 they would only be examined again.
	}
	return nil
}

// screen takes in what the project's other work trees hold.
func (r *Entry) screen(lock sync.Locker) *guard.Screen {
	var baselines []*guard.Baseline
	writable := []string{r.Project.Root}
	for _, other := range others(r.Project.Dirs) {
		writable = append(writable, other.Project.Root)
		if other.dir != r.dir && other.Project.Git.Common == r.Project.Git.Common {
			baselines = append(baselines, other.Baseline)
		}
	}
	lock.Lock()
	screen := r.guard.Screen(baselines...)
	lock.Unlock()
	screen.Elsewhere = slices.DeleteFunc(r.Project.Git.OtherRoots(), func(root string) bool {
		return hostfs.WithinAny(root, writable)
	})
	return screen
}

// ExaminePush notes the guarded versions in a box's push, which the next fetch would make look like the remote's own.
// lock is as for CheckSites.
func (r *Entry) ExaminePush(ctx context.Context, lock sync.Locker, push *gitmirror.Push) error {
	screen := r.screen(lock)
	brought, err := push.NewVersions(ctx, screen.Guards)
	if err != nil {
		return errors.Join(errors.New("the guard cannot examine the push"), err)
	}
	return screen.Note(ctx, brought)
}

// Unstored returns an entry that is not stored and guards no file. It can examine commits and pushes.
func Unstored(start Start) *Entry {
	var paths []string
	for _, file := range start.Facts.Index {
		for path := file.Path; path != "." && path != "/"; path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	r := &Entry{record: record{
		Project: start.Project, Git: start.Git.Path,
		Baseline: guard.NewBaseline(start.Scope, slices.Compact(paths)),
	}}
	r.Baseline.ExaminedAt = r.Baseline.Start
	r.arm()
	r.guard.History.AskRemotes = start.AskRemotes
	return r
}

// ExamineAround examines the commits that bring adds to a repository while no box can write it.
func ExamineAround(ctx context.Context, start Start, bring func() error) error {
	r := Unstored(start)
	present, err := r.guard.History.Repo.AllTips(ctx)
	if err != nil {
		return err
	}
	r.Baseline.Examined = present
	if err := bring(); err != nil {
		return err
	}
	return r.ExamineCommits(ctx)
}

// noteStart completes a new baseline with what git had when the run began.
func (r *Entry) noteStart(facts gitfacts.Facts) {
	b, repo := r.Baseline, r.checkpoint.Repo(r.Project.Root)
	b.ExaminedAt = facts.At
	b.Tips = slices.Clip(b.Tips)
	for _, stash := range repo.Stash {
		b.Tips = append(b.Tips, stash.Hash)
	}
	b.Examined = repo.DetachedElsewhere()
}

// inheritTips keeps the commits of a box in another work tree from passing for ones that there were before.
func (r *Entry) inheritTips(open []*Entry) {
	for _, other := range open {
		if common := r.Project.Git.Common; common != "" && other.Project.Git.Common == common {
			r.Baseline.Examined = slices.Concat(r.Baseline.Examined, r.Baseline.Tips) // The other run sees to those.
			r.Baseline.Tips = other.Baseline.Tips
			return
		}
	}
}

// newEnvrcs returns each .envrc that the run has written in an ignored folder, as far as a checkpoint shows.
// Of a folder that the checkpoint leaves out, only the top is looked at.
func (r *Entry) newEnvrcs(now *checkpoint.Checkpoint) []string {
	paths := now.IgnoredNamed(envrcName)
	for _, left := range now.Left {
		paths = append(paths, filepath.Join(left.Path, envrcName))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !r.IsNew(filepath.Join(r.Project.Root, path)) })
}
