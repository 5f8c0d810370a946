package session

import (
	"cmp"
	"context"
	"errors"
	"syscall"
	"time"
)

const (
	// grace is how long a command that is asked to end may take.
	grace = 3 * time.Second

	// Closing inotify would add a third to a short run, so a run is polled at first.
	shortRun = 100 * time.Millisecond
)

// wait passes signals to the box and keeps it protected, until its last process is gone. An error is why boxenv ended it.
func (r *run) wait(ctx context.Context) (status int, stopped error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, breach := make(chan int, 1), make(chan error, 1)
	go func() { ended <- r.box.Wait() }()
	go func() { breach <- r.protect(ctx) }()
	if limit := r.plan.Limits.Time; limit > 0 {
		time.AfterFunc(limit, func() { r.requestStop(errors.New("this run reached limits.time, and was stopped")) })
	}
	for {
		select {
		case sig := <-r.signals:
			r.box.Signal(sig)
		case stopped = <-r.stop:
			r.box.Signal(syscall.SIGTERM)
			time.AfterFunc(grace, r.box.Kill)
		case status = <-ended:
			cancel()
			if stopped = cmp.Or(<-breach, stopped); stopped != nil {
				r.terminal.Reset()
			}
			return status, stopped
		}
	}
}

func (r *run) requestStop(why error) {
	select {
	case r.stop <- why:
	default: // It has been asked already.
	}
}

// protect renews the box's mounts and runs the guard, until ctx ends. If the box must not go on, it kills it and says why.
func (r *run) protect(ctx context.Context) error {
	if r.watcher == nil {
		return nil
	}
	defer r.box.Kill()
	return r.watcher.Run(ctx, shortRun, func() ([]string, error) {
		// Mounts come first: until then, the box can write what the host has just saved.
		mounts, unprotected := r.box.Protect()
		if r.journal == nil {
			return mounts, unprotected
		}
		if unprotected != nil {
			r.box.Kill()
		}
		// If the box itself replaced the path, the guard has the better reason.
		guarded, err := r.journal.Check(context.WithoutCancel(ctx))
		return append(guarded, mounts...), cmp.Or(err, unprotected)
	})
}
