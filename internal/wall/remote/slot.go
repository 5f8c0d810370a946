package remote

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/guest/link"
	"boxenv/internal/plan"
)

// slot is the far host's folder for one copy of a project. One run has it at a time, and the next finds it as that one left it.
type slot string

func (s slot) books() string { return filepath.Join(string(s), "books") }

func (s slot) dir(tree string) string {
	if tree == plan.FilesTree { // Where there is no box, boxenv finds it from its own place.
		return string(s) + filepath.Dir(plan.Secrets)
	}
	return filepath.Join(string(s), tree)
}

// work returns the token of what has not gone back, and its age.
func (s slot) work() (token string, age time.Duration) {
	info, err := os.Lstat(link.WorkMark(s.books()))
	if err != nil {
		return "", 0
	}
	data, _ := store.ReadHead(os.OpenFile, link.WorkMark(s.books()), 100)
	return string(data), time.Since(info.ModTime())
}

// lock holds the slot until this process ends, also after an exec. Otherwise it returns the process that has it.
func (s slot) lock() (holder int, _ error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return 0, err
	}
	fd, err := unix.Open(filepath.Join(string(s), "lock"), unix.O_RDWR|unix.O_CREAT, 0o600)
	if err != nil {
		return 0, err
	}
	whole := unix.Flock_t{Type: unix.F_WRLCK}
	if err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &whole); err == nil {
		return 0, nil
	}
	defer unix.Close(fd)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		_, err = unix.FcntlFlock(uintptr(fd), unix.F_GETLK, &whole), errBusy
	}
	return int(whole.Pid), err
}

var (
	errBusy = errors.New("an earlier run still has this copy of the project")
	errLost = errors.New("no copy of the project here has that work")
)

const (
	// unclaimed is the age at which work that the near side does not list is given up. Younger work may be that of a run beside this one.
	unclaimed = time.Hour
	unused    = 30 * 24 * time.Hour
)

// isFree decides whether a slot that no run holds may be overwritten.
func isFree(token string, age time.Duration, pending []string) bool {
	return token == "" || age > unclaimed && !slices.Contains(pending, token)
}

func (h hello) takeSlot(far string) (slot, error) {
	dir := filepath.Join(far, filepath.Base(h.Key))
	if h.Fetch {
		return h.findWork(dir)
	}
	for number := 1; ; number++ {
		s := slot(filepath.Join(dir, strconv.Itoa(number)+map[bool]string{true: "-bare"}[h.Unboxed])) // The paths in their settings differ.
		free := func() bool { token, age := s.work(); return isFree(token, age, h.Pending) }
		if !free() {
			continue
		}
		if _, err := s.lock(); err == nil && free() {
			if err := store.Remove(link.WorkMark(s.books())); err != nil {
				return s, err
			}
			return s, os.Chtimes(string(s), time.Time{}, time.Now())
		} else if err != nil && !errors.Is(err, errBusy) {
			return s, err
		}
	}
}

// findWork ends the run that has made it, if that has not noticed that its connection is gone.
func (h hello) findWork(dir string) (slot, error) {
	for _, entry := range (hostfs.Tree{}).List(dir) {
		s := slot(filepath.Join(dir, entry.Name()))
		if token, _ := s.work(); token != h.Token {
			continue
		}
		holder, err := s.lock()
		for try := 0; errors.Is(err, errBusy) && try < 500; try++ {
			if sig, due := map[int]unix.Signal{0: unix.SIGTERM, 250: unix.SIGKILL}[try]; due && holder > 0 {
				_ = unix.Kill(holder, sig)
			}
			time.Sleep(20 * time.Millisecond)
			holder, err = s.lock()
		}
		return s, err
	}
	return "", errLost
}

// prune removes the programs and copies that have long been unused, but no work. What it cannot remove, the next run tries again.
func prune(far, self string) {
	_ = os.Chtimes(self, time.Time{}, time.Now())
	for _, path := range slices.Concat(hostfs.Tree{}.Glob(far, "boxenv-*"), hostfs.Tree{}.Glob(far, "*/[0-9]*")) {
		info, err := os.Lstat(path)
		if token, _ := slot(path).work(); err == nil && token == "" && time.Since(info.ModTime()) > unused {
			_ = store.RemoveAll(path)
		}
	}
}
