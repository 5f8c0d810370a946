package envfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/notify"
)

const events = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW

// Watcher finds the settings files that are written in an area.
type Watcher struct {
	Short error // why some folders are not watched

	area   Area
	closed func(dir string) bool
	fd     int
	file   *os.File
	dirs   map[int32]string
	buffer []byte
}

// Watch returns a watcher, which has yet to look.
func Watch(area Area) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, errors.New("the sysctl fs.inotify.max_user_instances is too low")
	}
	return &Watcher{area: area, closed: area.closed(), fd: fd, file: os.NewFile(uintptr(fd), "inotify"), buffer: make([]byte, 64<<10)}, nil
}

// Each calls do at once, and again whenever Changed may have news, until do fails or the watcher is closed.
func (w *Watcher) Each(do func() error) (err error) {
	if raw, closed := w.file.SyscallConn(); closed == nil {
		_ = raw.Read(func(uintptr) bool { err = do(); return err != nil }) // It fails once the file is closed.
	}
	return err
}

// Close ends the watches. Changed must not be called from then on.
func (w *Watcher) Close() { notify.Close(w.file, w.fd) }

// Changed returns files that were written since the last call, and all of them at the first. It never waits.
// There may be more until it returns none.
func (w *Watcher) Changed(ctx context.Context) (paths []string) {
	enter := func(dir string) bool { return ctx.Err() == nil && w.add(dir) }
	if w.dirs == nil {
		w.dirs = map[int32]string{}
		paths = w.area.walk(w.roots(), w.closed, enter)
	}
	for len(paths) == 0 {
		size, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			break
		}
		for data := w.buffer[:size]; len(data) >= unix.SizeofInotifyEvent; {
			var event unix.InotifyEvent
			head, _ := binary.Decode(data, binary.NativeEndian, &event)
			path := filepath.Join(w.dirs[event.Wd], string(bytes.TrimRight(data[head:head+int(event.Len)], "\x00")))
			switch data = data[head+int(event.Len):]; {
			case event.Mask&unix.IN_Q_OVERFLOW != 0:
				paths = append(paths, w.area.walk(w.roots(), w.closed, enter)...)
			case event.Mask&unix.IN_IGNORED != 0:
				delete(w.dirs, event.Wd)
			case event.Mask&unix.IN_ISDIR != 0:
				paths = append(paths, w.area.walk([]string{path}, w.closed, enter)...)
			case IsNamed(path):
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (w *Watcher) roots() []string {
	roots := []string{w.area.Root}
	for _, facts := range w.area.Git.All() {
		if facts.Layout.Root != w.area.Root {
			roots = append(roots, facts.Layout.Root)
		}
	}
	return roots
}

// add comes before a folder is listed, so that no file slips in between.
func (w *Watcher) add(dir string) bool {
	if len(w.dirs) >= MaxFolders {
		w.Short = errors.New("the project has over 10,000 folders")
		return false
	}
	id, err := unix.InotifyAddWatch(w.fd, dir, events)
	if errors.Is(err, unix.ENOSPC) {
		w.Short = errors.New("the sysctl fs.inotify.max_user_watches is too low")
	} else if err == nil {
		w.dirs[int32(id)] = dir
	}
	return err == nil
}
