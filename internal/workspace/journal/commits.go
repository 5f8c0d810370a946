package journal

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmirror"
	"boxenv/internal/workspace/guard"
)

// A box can commit a guarded file without leaving it in the work tree, and the user's next checkout would bring it
// back. This file has the guard note such versions, so that it holds them when they return.

// examineCommitsAlone is examineCommits for when no other goroutine uses the entry.
func (e *Entry) examineCommitsAlone(ctx context.Context) error {
	return e.examineCommits(ctx, new(sync.Mutex))
}

// examineCommits notes the guarded versions that have come into git's refs or index since the last call. It takes lock
// only to read and to update the baseline.
func (e *Entry) examineCommits(ctx context.Context, lock sync.Locker) error {
	layout := e.Project.Git
	if layout.Dir == "" {
		return nil
	}
	began := time.Now()

	lock.Lock()
	since := e.Baseline.ExaminedAt
	known := slices.Concat(e.Baseline.Tips, e.Baseline.Examined)
	lock.Unlock()

	refsChanged := layout.RefsChanged(since)
	indexChanged := layout.IndexChanged(since)
	if !refsChanged && !indexChanged {
		return nil
	}
	screen := e.newScreen(lock)

	var newTips []string
	if refsChanged {
		tips, err := screen.Commits(ctx, known)
		if err != nil {
			return err
		}
		newTips = tips
	}
	if indexChanged {
		if err := screen.Index(ctx); err != nil {
			return err
		}
	}

	lock.Lock()
	defer lock.Unlock()
	e.Baseline.Examined = append(e.Baseline.Examined, newTips...)
	e.Baseline.ExaminedAt = began
	if len(newTips) > 0 && e.dir != "" {
		_ = e.save() // Without this, the commits would only be examined again after kill -9.
	}
	return nil
}

// newScreen returns the guard's examiner of commits. The repository's work trees share those, so it is also given the
// baselines of the runs in the others, and the work trees that no box can write.
func (e *Entry) newScreen(lock sync.Locker) *guard.Screen {
	var baselines []*guard.Baseline
	writable := []string{e.Project.Root}
	for _, other := range openEntries(e.Project.Dirs) {
		writable = append(writable, other.Project.Root)
		if other.dir != e.dir && other.Project.Git.Common == e.Project.Git.Common {
			baselines = append(baselines, other.Baseline)
		}
	}

	lock.Lock()
	screen := e.guard.Screen(baselines...)
	lock.Unlock()

	screen.Elsewhere = slices.DeleteFunc(e.Project.Git.OtherRoots(), func(root string) bool {
		return hostfs.WithinAny(root, writable)
	})
	return screen
}

// ExaminePush notes the guarded versions in a box's push, which after the next fetch would seem to be the remote's own.
// lock is as for Entries.CheckSites.
func (e *Entry) ExaminePush(ctx context.Context, lock sync.Locker, push *gitmirror.Push) error {
	screen := e.newScreen(lock)
	versions, err := push.NewVersions(ctx, screen.Guards)
	if err != nil {
		return errors.Join(errors.New("the guard cannot examine the push"), err)
	}
	return screen.Note(ctx, versions)
}

// Unstored returns an entry that is not on disk and guards no file. It can only examine commits and pushes.
func Unstored(start Start) *Entry {
	baseline := guard.NewBaseline(start.Scope, indexedPaths(start.Facts))
	baseline.ExaminedAt = baseline.Start

	e := &Entry{record: record{Project: start.Project, Git: start.Git.Path, Baseline: baseline}}
	e.attachGuard()
	e.guard.History.AskRemotes = start.AskRemotes
	return e
}

// indexedPaths returns the files in git's index and the folders above them, sorted.
func indexedPaths(facts gitfacts.Facts) []string {
	var paths []string
	for _, file := range facts.Index {
		for path := file.Path; path != "." && path != "/"; path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ExamineAround calls bring, and examines the commits that it adds to a repository. No box may write that meanwhile.
func ExamineAround(ctx context.Context, start Start, bring func() error) error {
	e := Unstored(start)
	present, err := e.guard.History.Repo.AllTips(ctx)
	if err != nil {
		return err
	}
	e.Baseline.Examined = present

	if err := bring(); err != nil {
		return err
	}
	return e.examineCommitsAlone(ctx)
}
