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

// The machine keeps everything in one folder of its state folder: each version of boxenv that it was sent, and for
// each project a folder of numbered slots.
const (
	machineFolder = "far"
	programPrefix = "boxenv-"
	// unboxedSuffix ends the name of a slot for runs with no box. The paths in its config files are renamed.
	unboxedSuffix = "-bare"
)

const (
	// unclaimedAge is the age at which work that the user's boxenv does not list as pending is given up. Younger work
	// may be that of a run beside this one.
	unclaimedAge = time.Hour
	// unusedAge is the age at which a program or a slot that has not been used is removed.
	unusedAge = 30 * 24 * time.Hour
	// maxToken is how many bytes of a token are read. A box can write the file.
	maxToken = 100
)

// A run that keeps a slot locked is asked to end, and killed after half of these attempts to lock it.
const (
	evictionAttempts = 500
	evictionInterval = 20 * time.Millisecond
)

var (
	errBusy = errors.New("an earlier run still has this copy of the project")
	errLost = errors.New("no copy of the project here has that work")
)

// slot is the path of the machine's folder for one copy of a project. One run has it at a time, and the next run
// finds it as that one left it.
type slot string

// journal returns the folder for the records of the link's remote end.
func (s slot) journal() string {
	return filepath.Join(string(s), "books")
}

// inRoot returns what takes the place of a box's path where there is no box.
func (s slot) inRoot(path string) string {
	return string(s) + path
}

// dirOf returns the folder of the tree with a name.
func (s slot) dirOf(tree string) string {
	if tree == plan.FilesTree {
		// Where there is no box, boxenv finds these files from its own path.
		return s.inRoot(filepath.Dir(plan.Secrets))
	}
	return filepath.Join(string(s), tree)
}

// work returns the token and the age of the work that has not gone back. The token is empty if there is none.
func (s slot) work() (token string, age time.Duration) {
	mark := link.WorkMark(s.journal())
	info, err := os.Lstat(mark)
	if err != nil {
		return "", 0
	}

	// A mark that cannot be read names no work that could be fetched.
	data, _ := store.ReadHead(os.OpenFile, mark, maxToken)
	return string(data), time.Since(info.ModTime())
}

// mayOverwrite reports whether the slot has no work that anybody will fetch.
func (s slot) mayOverwrite(pending []string) bool {
	token, age := s.work()
	return isFree(token, age, pending)
}

// isFree decides whether a slot with work of this token and age may be overwritten.
func isFree(token string, age time.Duration, pending []string) bool {
	if token == "" {
		return true
	}
	return age > unclaimedAge && !slices.Contains(pending, token)
}

// lock locks the slot until this process ends, even if it execs. If another process has it, the error is errBusy,
// and owner is that process's ID where that can be told.
func (s slot) lock() (owner int, _ error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return 0, err
	}
	// The descriptor is left open, and is not close-on-exec, since closing it would end the lock.
	fd, err := unix.Open(filepath.Join(string(s), "lock"), unix.O_RDWR|unix.O_CREAT, 0o600)
	if err != nil {
		return 0, err
	}

	wholeFile := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &wholeFile)
	if err == nil {
		return 0, nil
	}
	defer unix.Close(fd)
	if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
		return 0, err
	}

	// If this fails, or the lock has just been released, the ID stays 0.
	_ = unix.FcntlFlock(uintptr(fd), unix.F_GETLK, &wholeFile)
	return int(wholeFile.Pid), errBusy
}

// takeSlot locks the slot for a request: the one that has its work if it is a fetch, and otherwise the first free one.
func takeSlot(top string, r request) (slot, error) {
	dir := filepath.Join(top, filepath.Base(r.Key))
	if r.Fetch {
		return takeSlotWithWork(dir, r.Token)
	}

	for number := 1; ; number++ {
		name := strconv.Itoa(number)
		if r.Unboxed {
			name += unboxedSuffix
		}

		s := slot(filepath.Join(dir, name))
		taken, err := s.takeIfFree(r.Pending)
		if taken || err != nil {
			return s, err
		}
	}
}

// takeIfFree locks the slot for a new run and reports true, unless it is in use or has work to be fetched.
func (s slot) takeIfFree(pending []string) (bool, error) {
	if !s.mayOverwrite(pending) {
		return false, nil
	}

	_, err := s.lock()
	if errors.Is(err, errBusy) {
		return false, nil
	}
	if err != nil {
		return false, err
	}

	// Another run may have left work here just before the lock was taken.
	if !s.mayOverwrite(pending) {
		return false, nil
	}
	if err := store.Remove(link.WorkMark(s.journal())); err != nil {
		return false, err
	}
	if err := markUsed(string(s)); err != nil {
		return false, err
	}
	return true, nil
}

// takeSlotWithWork locks the slot in dir that has the work with a token.
func takeSlotWithWork(dir, token string) (slot, error) {
	for _, entry := range (hostfs.Tree{}).List(dir) {
		s := slot(filepath.Join(dir, entry.Name()))
		if found, _ := s.work(); found == token {
			return s, s.evictAndLock()
		}
	}
	return "", errLost
}

// evictAndLock locks the slot. If the run that did the work still has it, that run has not noticed that its
// connection is gone, and is ended. Errors of signals are dropped, since it may have just ended by itself.
func (s slot) evictAndLock() error {
	for attempt := 0; ; attempt++ {
		owner, err := s.lock()
		if !errors.Is(err, errBusy) || attempt == evictionAttempts {
			return err
		}

		if owner > 0 && attempt == 0 {
			_ = unix.Kill(owner, unix.SIGTERM)
		}
		if owner > 0 && attempt == evictionAttempts/2 {
			_ = unix.Kill(owner, unix.SIGKILL)
		}
		time.Sleep(evictionInterval)
	}
}

// markUsed sets a path's time of modification, by which prune goes.
func markUsed(path string) error {
	return os.Chtimes(path, time.Time{}, time.Now())
}

// prune removes the programs and slots that have long been unused, but never work that has not gone back. self is the
// program that runs. Errors are dropped, since the next run tries again.
func prune(top, self string) {
	_ = markUsed(self)

	programs := hostfs.Tree{}.Glob(top, programPrefix+"*")
	slots := hostfs.Tree{}.Glob(top, "*/[0-9]*")
	for _, path := range slices.Concat(programs, slots) {
		info, err := os.Lstat(path)
		if err != nil || time.Since(info.ModTime()) <= unusedAge {
			continue
		}
		if token, _ := slot(path).work(); token == "" {
			_ = store.RemoveAll(path)
		}
	}
}
