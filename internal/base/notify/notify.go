// Package notify calls a function whenever one of the paths that it cares about may have changed.
package notify

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/child"
)

const pollEvery = 4 * time.Millisecond

const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_MODIFY | unix.IN_ATTRIB |
	unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

// Watcher is an inotify instance.
type Watcher struct {
	fd     int
	file   *os.File
	dirs   map[int32]string
	wanted map[string]bool
}

// New reserves an inotify instance.
func New() (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot watch the project; raise the sysctl fs.inotify.max_user_instances: %w", err)
	}
	return &Watcher{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), dirs: map[int32]string{}}, nil
}

// Run calls look until ctx ends, or until look fails. look returns the paths to
// watch; one that ends in / stands for every entry of that folder.
//
// Run polls until pollFor has passed, so a watcher that stops sooner never pays for its watches.
func (w *Watcher) Run(ctx context.Context, pollFor time.Duration, look func() ([]string, error)) error {
	defer func() {
		if len(w.dirs) == 0 {
			w.file.Close()
		} else {
			Close(w.file, w.fd)
		}
	}()
	defer context.AfterFunc(ctx, w.Wake)()
	for start := time.Now(); time.Since(start) < pollFor; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
		if _, err := look(); err != nil {
			return err
		}
	}
	buffer := make([]byte, 64<<10)
	for ctx.Err() == nil {
		paths, err := look()
		if err != nil {
			return err
		}
		// What changed in a folder before its watch began needs another look.
		added, err := w.watch(paths)
		for !added && err == nil {
			var n int
			n, err = w.file.Read(buffer)
			added = w.matters(buffer[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = w.file.SetReadDeadline(time.Time{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close closes an inotify instance that has had watches, without the 15 ms that this takes.
func Close(file *os.File, fd int) { child.CloseLast(func() { file.Close() }, uintptr(fd)) }

// Wake has Run look again.
func (w *Watcher) Wake() { _ = w.file.SetReadDeadline(time.Unix(1, 0)) }

// watch covers every folder above paths, since any of them may be renamed.
func (w *Watcher) watch(paths []string) (added bool, err error) {
	w.wanted = map[string]bool{}
	dirs := map[string]bool{}
	for _, path := range paths {
		for ; path != "/" && !w.wanted[path]; path = filepath.Dir(path) {
			w.wanted[path], dirs[filepath.Dir(path)] = true, true
		}
	}
	for dir := range dirs {
		id, err := unix.InotifyAddWatch(w.fd, dir, events)
		if errors.Is(err, unix.ENOSPC) {
			return false, errors.New("cannot watch the project; raise the sysctl fs.inotify.max_user_watches")
		}
		if err == nil && w.dirs[int32(id)] != dir {
			w.dirs[int32(id)], added = dir, true
		}
	}
	return added, nil
}

func (w *Watcher) matters(data []byte) bool {
	for len(data) >= unix.SizeofInotifyEvent {
		var event unix.InotifyEvent
		size, _ := binary.Decode(data, binary.NativeEndian, &event)
		name := string(bytes.TrimRight(data[size:size+int(event.Len)], "\x00"))
		data = data[size+int(event.Len):]
		dir := strings.TrimSuffix(w.dirs[event.Wd], "/") + "/"
		if event.Mask&unix.IN_Q_OVERFLOW != 0 || w.wanted[dir] || w.wanted[dir+name] {
			return true
		}
	}
	return false
}
