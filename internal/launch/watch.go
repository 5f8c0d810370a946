package launch

import (
	"cmp"
	"context"
	"os"

	"boxenv/internal/notify"
)

// Guard is what watches the project during a writable run.
type Guard interface {
	// Check returns the paths to watch, or an error if the run has to end.
	Check(ctx context.Context) ([]string, error)
	Witness() *os.File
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
	go func() {
		err := w.watcher.Run(func() ([]string, error) {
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
