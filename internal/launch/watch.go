package launch

import (
	"cmp"
	"context"
	"os"
	"time"

	"boxenv/internal/base/notify"
)

// Closing inotify would add a third to a short run, so a run is polled at first. That takes a tenth of a core,
// and gains nothing in a large tree, where the last check lasts as long as the closing and runs beside it.
const (
	shortRun  = 100 * time.Millisecond
	largeTree = 20_000
)

// Guard is what watches the project during a writable run.
type Guard interface {
	// Check returns the paths to watch, or an error if the run has to end.
	Check(ctx context.Context) ([]string, error)
	Witness() *os.File
	// TreeSize is the number of paths that the last check has to look at.
	TreeSize() int
}

// watch runs the keeper and the guard beside a box.
type watch struct {
	watcher *notify.Watcher // nil if there is nothing to watch
	keeper  *keeper
	guard   Guard
	ended   chan error
}

// newWatch must come before the mounts are made.
func (l Launch) newWatch() (w *watch, err error) {
	w = &watch{keeper: newKeeper(l.Plan)}
	if l.Plan.Writable || len(w.keeper.mounts) > 0 {
		w.watcher, err = notify.New()
	}
	return w, err
}

// start calls kill if the box must not go on.
func (w *watch) start(namespace *os.File, kill func()) {
	if w.watcher == nil {
		return
	}
	w.ended = make(chan error, 1)
	pollFor := shortRun
	if w.guard != nil && w.guard.TreeSize() >= largeTree {
		pollFor = 0
	}
	go func() {
		err := w.watcher.Run(pollFor, func() ([]string, error) {
			// Mounts come first: until then, the box can write what the host has just saved.
			unprotected := w.keeper.renew(namespace)
			if w.guard == nil {
				return w.keeper.paths(), unprotected
			}
			if unprotected != nil {
				kill()
			}
			// If the box itself replaced the path, the guard has the better reason.
			paths, err := w.guard.Check(context.Background())
			return append(paths, w.keeper.paths()...), cmp.Or(err, unprotected)
		})
		if err != nil {
			kill()
		}
		w.ended <- err
	}()
}

// stop returns why the box was ended, if it was.
func (w *watch) stop() error {
	if w.ended == nil {
		return nil
	}
	w.watcher.Stop()
	return <-w.ended
}
