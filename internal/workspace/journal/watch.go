package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"boxenv/internal/base/hostfs"
)

// maxSeized is how many files the guard takes from one run before it ends that run.
const maxSeized = 20

// ErrStopped reports a run that the guard has ended.
var ErrStopped = errors.New("the guard stopped this run")

// Check is the guard's work while the box runs. It returns the paths to watch, or an error if the run has to end.
func (r *Run) Check(ctx context.Context) ([]string, error) {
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
	// Any box of the project may be the one that did it, so all of them stop.
	items, err := r.guard.Quarantine.Items(r.Baseline.Start)
	for i, item := range items {
		if item.Stops || i == maxSeized {
			return nil, ErrStopped
		}
	}
	return r.guard.Watched(), err
}

func (r *Run) fingerprint() string {
	var all strings.Builder
	add := func(path string) {
		if info, err := os.Lstat(path); err == nil {
			stat, _ := info.Sys().(*syscall.Stat_t)
			if info.IsDir() && !strings.HasSuffix(path, "/") {
				stat.Size, stat.Ctim = 0, syscall.Timespec{} // Only its place matters.
			}
			fmt.Fprintln(&all, path, stat.Ino, stat.Mode, stat.Size, stat.Ctim)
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
