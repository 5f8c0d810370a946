package notify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const pollEvery = 4 * time.Millisecond

const watcherEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_MODIFY |
	unix.IN_ATTRIB | unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

// Watcher calls a function whenever one of some paths may have changed. The paths need not exist.
type Watcher struct {
	inotify *instance
	// dirs maps the number of each watch to its folder.
	dirs map[int32]string
	// wanted is the set of the paths that are followed, and of all the folders above them.
	wanted map[string]bool
}

// New reserves an inotify instance, so that a lack of those shows before anything depends on the watcher.
func New() (*Watcher, error) {
	inotify, err := newInstance()
	if err != nil {
		return nil, fmt.Errorf("cannot watch the project; raise the sysctl fs.inotify.max_user_instances: %w", err)
	}
	return &Watcher{inotify: inotify, dirs: map[int32]string{}}, nil
}

// Run calls check whenever there may be cause, until ctx ends or check fails. Then it closes the watcher. check
// returns the paths to follow from then on. One that ends in a slash stands for every entry of that folder.
//
// Until pollFor has passed, Run calls check every few milliseconds and sets no watch. Watches are slow to set up and
// to free, so this saves about a tenth of the launch of a short command.
func (w *Watcher) Run(ctx context.Context, pollFor time.Duration, check func() ([]string, error)) error {
	defer w.close()
	stopWaking := context.AfterFunc(ctx, w.Wake)
	defer stopWaking()

	start := time.Now()
	for time.Since(start) < pollFor {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
		if _, err := check(); err != nil {
			return err
		}
	}

	buffer := make([]byte, eventBufferSize)
	for ctx.Err() == nil {
		paths, err := check()
		if err != nil {
			return err
		}
		added, err := w.watch(paths)
		if err != nil {
			return err
		}
		if added {
			// Something may have changed in a folder between the check and the start of its watch.
			continue
		}
		if err := w.wait(buffer); err != nil {
			return err
		}
	}
	return nil
}

// Wake makes Run call its check again, even if nothing has changed.
func (w *Watcher) Wake() {
	// A deadline in the past ends the present read, or the next one. This fails only once Run has returned.
	_ = w.inotify.file.SetReadDeadline(time.Unix(1, 0))
}

func (w *Watcher) close() {
	if len(w.dirs) == 0 {
		w.inotify.file.Close()
		return
	}
	w.inotify.closeWithoutWaiting()
}

// watch makes paths the ones that are followed, and reports whether that took a new watch. It watches every folder
// above them, since renaming any of those changes what is at the path.
func (w *Watcher) watch(paths []string) (added bool, _ error) {
	w.wanted = map[string]bool{}
	dirs := map[string]bool{}
	for _, path := range paths {
		for path != "/" && !w.wanted[path] {
			w.wanted[path] = true
			path = filepath.Dir(path)
			dirs[path] = true
		}
	}

	for dir := range dirs {
		id, err := unix.InotifyAddWatch(w.inotify.fd, dir, watcherEvents)
		if errors.Is(err, unix.ENOSPC) {
			return false, errors.New("cannot watch the project; raise the sysctl fs.inotify.max_user_watches")
		}
		if err != nil {
			// The folder is absent or cannot be read. The watch on the folder above it reports when that changes.
			continue
		}
		if w.dirs[int32(id)] != dir {
			w.dirs[int32(id)] = dir
			added = true
		}
	}
	return added, nil
}

// wait returns once a path that is followed may have changed, or Wake has been called.
func (w *Watcher) wait(buffer []byte) error {
	for {
		size, err := w.inotify.file.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return w.inotify.file.SetReadDeadline(time.Time{})
		}
		if err != nil {
			return err
		}
		for _, e := range parseEvents(buffer[:size]) {
			if w.matters(e) {
				return nil
			}
		}
	}
}

func (w *Watcher) matters(e event) bool {
	if e.is(unix.IN_Q_OVERFLOW) {
		// Events have been lost, and any of them may have mattered.
		return true
	}
	dir := strings.TrimSuffix(w.dirs[e.watch], "/") + "/"
	return w.wanted[dir] || w.wanted[dir+e.name]
}
