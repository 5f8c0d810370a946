package launch

import (
	"context"
	"fmt"
	"time"

	"boxenv/internal/base/notify"
	"boxenv/internal/home"
)

// Logins are polled at first, because an inotify descriptor takes 15 ms to close.
// After that they are watched, because polling takes 0.3% of a core.
const (
	mirrorInterval = 200 * time.Millisecond
	mirrorPolls    = 10
)

// mirror keeps the logins in step until stop is called, and once more then.
func (l Launch) mirror(mirror *home.Mirror) (stop func()) {
	if mirror.Idle() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for polls := 1; ; polls++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(mirrorInterval):
			}
			// What fails is tried again, and a message now would break into the agent's screen.
			if mirror.Step() == nil && polls%mirrorPolls == 0 {
				watchLogins(ctx, mirror)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
		if err := mirror.Step(); err != nil {
			l.Warn(fmt.Errorf("could not save the refreshed login, so the agent may ask you to log in again: %w", err))
		}
	}
}

// watchLogins returns when ctx ends, or at the first failure, after which polling does the same job.
func watchLogins(ctx context.Context, mirror *home.Mirror) {
	if watcher, err := notify.New(); err == nil {
		defer context.AfterFunc(ctx, watcher.Stop)()
		_ = watcher.Run(0, func() ([]string, error) { return mirror.Paths(), mirror.Step() })
	}
}
