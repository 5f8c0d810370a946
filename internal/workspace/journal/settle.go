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

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// others returns the open entries that can be read. Settle reports the rest.
func others(dirs project.Dirs) []*Run {
	runs, _ := load(dirs)
	return runs
}

// load returns every open entry, oldest first, and why it cannot read the rest.
func load(dirs project.Dirs) (runs []*Run, unreadable map[*Run]error) {
	unreadable = map[*Run]error{}
	for _, found := range (hostfs.Tree{}).List(runsDir(dirs)) {
		r := &Run{dir: filepath.Join(runsDir(dirs), found.Name())}
		var err error
		if r.entry, err = store.LoadPacked[entry](filepath.Join(r.dir, "entry"), formatVersion); err == nil {
			r.arm()
			runs = append(runs, r)
		} else {
			unreadable[r] = err
		}
	}
	return runs, unreadable
}

// dismiss deals with an entry that cannot be read.
func (r *Run) dismiss(why error) error {
	switch info, err := os.Lstat(r.dir); {
	case err != nil || !info.IsDir():
	case errors.Is(why, fs.ErrNotExist):
		if time.Since(info.ModTime()) > time.Second && r.ownerless() {
			_ = os.RemoveAll(r.dir) // Its box never started.
		}
	case errors.Is(why, store.ErrDamaged):
		return errors.Join(fmt.Errorf("the guard could not finish its check of a run from %s: %w",
			info.ModTime().Format("Jan 2 15:04"), ErrLost), os.RemoveAll(r.dir))
	default:
		return why
	}
	return nil
}

// ErrLost reports, once, an entry that a power cut has damaged.
var ErrLost = errors.New("its record is damaged, as after a power cut")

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
	runs, unreadable := load(dirs)
	for r, why := range unreadable {
		failures = errors.Join(failures, r.dismiss(why))
	}
	for _, r := range runs {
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
