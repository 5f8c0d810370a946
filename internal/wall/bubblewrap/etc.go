package bubblewrap

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
)

// A plan has hundreds of paths under /etc, and each mount costs time. So they are copied into one folder, which is
// mounted as /etc, and which later launches use again until one of its sources changes.
//
// A copy is a folder whose name is a digest of its mounts, a dash, and the time at which it was made. It contains the
// folder etc, and a list of its sources with their stamps. A box keeps a shared lock on that list while it runs.
//
// A copy only saves time. Wherever one cannot be made or used, the error is dropped, and each mount is made by itself.

const (
	etc = "/etc"
	// sourcesFile is the name of a copy's list. Each entry is a stamp's sum, a space, a path and a zero byte.
	sourcesFile = "sources"
	// unusedAge is the age at which a copy for other mounts is removed.
	unusedAge = 7 * 24 * time.Hour
)

// stageEtc returns mounts with those under /etc replaced by one mount of a copy in dir, and that copy's lock.
// If that cannot be done, it returns them as they are, and no lock.
func stageEtc(dir string, mounts []plan.Mount) ([]plan.Mount, *os.File) {
	var inEtc, others []plan.Mount
	for _, m := range mounts {
		switch {
		case !hostfs.Within(m.Path, etc):
			others = append(others, m)
		case m.Copyable():
			inEtc = append(inEtc, m)
		default:
			return mounts, nil
		}
	}

	lock := findOrMakeCopy(dir, inEtc)
	if lock == nil {
		return mounts, nil
	}
	source := filepath.Join(filepath.Dir(lock.Name()), etc)
	return append(others, plan.Mount{Kind: plan.HostReadOnly, Path: etc, Source: source}), lock
}

// findOrMakeCopy returns the lock of a fresh copy of mounts, or nil.
func findOrMakeCopy(dir string, mounts []plan.Mount) *os.File {
	digest := digestOf(mounts)

	// The usual launch finds the newest copy fresh, and need not wait for any other launch.
	if copies := (hostfs.Tree{}).Glob(dir, digest+"-*"); len(copies) > 0 {
		if lock := lockIfFresh(copies[len(copies)-1]); lock != nil {
			return lock
		}
	}

	var lock *os.File
	_ = store.Locked(filepath.Join(dir, ".lock"), func() error {
		// Another launch may have made the copy while this one waited.
		lock = sweepCopies(dir, digest)
		if lock == nil {
			lock = makeCopy(dir, digest, mounts)
		}
		return nil
	})
	return lock
}

func digestOf(mounts []plan.Mount) string {
	hash := sha256.New()
	for _, m := range mounts {
		fmt.Fprintf(hash, "%s\x00%s\x00%s\x00%s\x00", m.Kind, m.Path, m.Source, m.Data)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// sweepCopies returns the lock of a fresh copy with a digest, if there is one. It removes every other copy with that
// digest, and the old ones with other digests.
func sweepCopies(dir, digest string) *os.File {
	var lock *os.File
	for _, path := range (hostfs.Tree{}).Glob(dir, "*-*") {
		hasDigest := strings.HasPrefix(filepath.Base(path), digest)
		if hasDigest && lock == nil {
			lock = lockIfFresh(path)
			if lock != nil {
				continue
			}
		}
		if hasDigest || hostfs.StampOf(path).Before(time.Now().Add(-unusedAge)) {
			removeIfUnused(path)
		}
	}
	return lock
}

// makeCopy returns the lock of a new copy, or nil.
func makeCopy(dir, digest string, mounts []plan.Mount) *os.File {
	now := time.Now()
	c := &copier{root: filepath.Join(dir, fmt.Sprintf("%s-%d", digest, now.UnixNano())), start: now}
	if err := c.fill(mounts); err != nil {
		_ = store.RemoveAll(c.root)
		return nil
	}
	return lockIfFresh(c.root)
}

// lockIfFresh locks a copy against removal, and returns the lock. It returns nil if the copy cannot be used.
func lockIfFresh(root string) *os.File {
	list, err := os.Open(filepath.Join(root, sourcesFile))
	if err != nil {
		return nil
	}
	if err := unix.Flock(int(list.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil || !isFresh(root) {
		list.Close()
		return nil
	}
	return list
}

// isFresh reports whether a copy is whole, and none of its sources has changed. It reads the list by its name, and so
// also notices a copy that was removed just before it was locked.
func isFresh(root string) bool {
	list, err := os.ReadFile(filepath.Join(root, sourcesFile))
	if err != nil || len(list) == 0 {
		return false
	}

	// Half of the paths are in the copy, deep in the home. Starting from its descriptor saves walking there each time.
	folder, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(folder)
	inCopy := root + "/"

	for entry := range strings.SplitSeq(strings.TrimSuffix(string(list), "\x00"), "\x00") {
		was, path, _ := strings.Cut(entry, " ")
		now := hostfs.StampAt(folder, strings.TrimPrefix(path, inCopy), unix.AT_SYMLINK_NOFOLLOW)
		if strconv.FormatUint(now.Sum(), 10) != was {
			return false
		}
	}
	return true
}

// removeIfUnused removes a copy unless a box has it. The list goes first, so that half a copy is never used.
func removeIfUnused(root string) {
	if list, err := os.Open(filepath.Join(root, sourcesFile)); err == nil {
		defer list.Close()
		if err := unix.Flock(int(list.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			return
		}
		if err := os.Remove(list.Name()); err != nil {
			return
		}
	}
	_ = store.RemoveAll(root)
}
