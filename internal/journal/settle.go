package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/hostfs"
	"boxenv/internal/project"
	"boxenv/internal/store"
)

// others loads every open entry, oldest first.
func others(dirs project.Dirs) []*Run {
	var runs []*Run
	for _, found := range (hostfs.Tree{}).List(runsDir(dirs)) {
		r := &Run{dir: filepath.Join(runsDir(dirs), found.Name())}
		var err error
		if r.entry, err = store.LoadPacked[entry](filepath.Join(r.dir, "entry"), formatVersion); err == nil {
			r.arm()
			runs = append(runs, r)
		} else if info, statErr := found.Info(); statErr == nil && time.Since(info.ModTime()) > time.Second && errors.Is(err, fs.ErrNotExist) && r.ownerless() {
			_ = os.RemoveAll(r.dir) // Its box never started.
		}
	}
	return runs
}

func (r *Run) ownerless() bool {
	owner, err := os.Open(filepath.Join(r.dir, "owner"))
	if err != nil {
		return true
	}
	defer owner.Close()
	return unix.Flock(int(owner.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil
}

// Active reports whether a writable run is under way in a work tree.
func Active(p project.Project) bool {
	return slices.ContainsFunc(others(p.Dirs), func(r *Run) bool { return r.Project.Root == p.Root })
}

// Settle closes the entries of runs that were killed, and checks git's controls
// for those under way. Every command does this before it runs git.
func Settle(ctx context.Context, dirs project.Dirs) ([]Outcome, error) {
	var outcomes []Outcome
	var failures error
	for _, r := range others(dirs) {
		var err error
		if r.witness, err = os.Open(filepath.Join(r.dir, "witness")); err != nil {
			continue // It has just been closed.
		}
		if r.abandoned() {
			var outcome Outcome
			outcome, err = r.Finish(ctx)
			outcomes = append(outcomes, outcome)
		} else {
			err = errors.Join(r.locked(func() error { return r.guard.Check(ctx) }), r.witness.Close())
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot check %s after a run: %w", r.Project.Root, err))
		}
	}
	return outcomes, failures
}

// abandoned takes the run over, if its boxenv is gone. A box outlives its boxenv by a moment, which is waited out.
func (r *Run) abandoned() bool {
	var err error
	if r.owner, err = os.Open(filepath.Join(r.dir, "owner")); err != nil {
		return false
	}
	if unix.Flock(int(r.owner.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		for range 400 {
			if unix.Flock(int(r.witness.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
				if (hostfs.Tree{}).Exists(filepath.Join(r.dir, "entry")) {
					return true
				}
				break
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	r.owner.Close()
	return false
}
