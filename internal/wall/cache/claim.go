package cache

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
)

const (
	// unmountPatience is how long a set is waited for while a busy disk keeps it mounted. Then the next one is used.
	unmountPatience = 2 * time.Second
	// unmountInterval is how often it is tried meanwhile.
	unmountInterval = time.Millisecond
)

// errInUse reports a set that another box has, or still has mounted.
var errInUse = errors.New("the set of layers is in use")

// Claim keeps other boxes from a set of layers, which the kernel lets only one overlay use at a time.
// Its zero value claims nothing.
type Claim struct {
	// running is locked while a box runs. Another box then passes the set over.
	running *flock.Flock
	// Mounted is locked for as long as any process has it open, which the one that takes the box's mounts down does.
	// Another box waits a little for that.
	Mounted *os.File
}

// Release gives up this process's part in the claim.
func (c Claim) Release() {
	if c.Mounted != nil {
		c.Mounted.Close()
	}
	if c.running != nil {
		c.running.Close()
	}
}

// claimFreeSet claims the first set in dir that is not in use, and returns its path. The set need not exist yet.
func claimFreeSet(dir string) (string, Claim, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", Claim{}, err
	}
	for number := 0; ; number++ {
		set := filepath.Join(dir, strconv.Itoa(number))
		claim, err := claimSet(set)
		if !errors.Is(err, errInUse) {
			return set, claim, err
		}
	}
}

// claimSet claims a set on which no box runs, once the last box's mounts are gone.
func claimSet(set string) (Claim, error) {
	running := flock.New(set + ".lock")
	locked, err := running.TryLock()
	if err != nil {
		return Claim{}, err
	}
	if !locked {
		return Claim{}, errInUse
	}

	mounted, err := lockOnceUnmounted(set + ".mounted")
	if err != nil {
		running.Close()
		return Claim{}, err
	}
	return Claim{running: running, Mounted: mounted}, nil
}

// lockOnceUnmounted returns the open file at path, locked. The error is errInUse if that takes too long.
func lockOnceUnmounted(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}

	deadline := time.Now().Add(unmountPatience)
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		switch {
		case err == nil:
			return file, nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			file.Close()
			return nil, err
		case time.Now().After(deadline):
			file.Close()
			return nil, errInUse
		}
		time.Sleep(unmountInterval)
	}
}

// Clear removes each set of layers in dir that no box has.
func Clear(dir string) error {
	// A project that has never had a cache has no such folder.
	entries, _ := os.ReadDir(dir)

	var errs []error
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		set := filepath.Join(dir, entry.Name())
		claim, err := claimSet(set)
		if err != nil {
			continue // A set that cannot be claimed may be in use, so it stays.
		}
		errs = append(errs, discard(set, filepath.Join(dir, "trash")))
		claim.Release()
	}
	return errors.Join(errs...)
}

// discard removes a set. It renames it to trash first, so that half a layer is never used. The set may be the trash
// of an earlier attempt.
func discard(set, trash string) error {
	if set != trash {
		if err := store.RemoveAll(trash); err != nil {
			return err
		}
		if err := os.Rename(set, trash); err != nil {
			return err
		}
	}
	return store.RemoveAll(trash)
}
