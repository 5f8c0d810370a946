package launch

import (
	"fmt"
	"time"

	"boxenv/internal/home"
)

// mirrorInterval is how often logins are compared. Polling a few small files
// costs less than inotify, whose descriptor takes 15 ms to close.
const mirrorInterval = 200 * time.Millisecond

// mirror keeps the logins in step until stop is called, and once more then.
func (l Launch) mirror(mirror *home.Mirror) (stop func()) {
	if mirror.Idle() {
		return func() {}
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(mirrorInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				_ = mirror.Step() // It is tried again, and a message now would break into the agent's screen.
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
		if err := mirror.Step(); err != nil {
			l.Warn(fmt.Errorf("could not save the refreshed login, so the agent may ask you to log in again: %w", err))
		}
	}
}
