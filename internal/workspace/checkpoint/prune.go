package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// The pruning rule: a work tree keeps its newest checkpoint, and the others among the last 50 for 30 days, as long as
// the newer ones have stored less than 8 GiB.
const (
	keepCount = 50
	keepAge   = 30 * 24 * time.Hour
	keepBytes = 8 << 30
)

// Forget deletes a checkpoint's head. The next pruning frees its blobs.
func (s Store) Forget(id string) error { return store.Remove(s.path(id)) }

// Retire takes a checkpoint out of the history, because its run changed nothing or its draft is gone. It stays in the
// store for now, so that the next checkpoint need not read the unchanged files again.
func (s Store) Retire(id string) error {
	c, err := s.loadHead(id)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrDamaged) {
		return s.Forget(id)
	}
	if err != nil {
		return err
	}
	return s.RetireLoaded(c)
}

// RetireLoaded is Retire for a checkpoint that the caller has taken or loaded.
func (s Store) RetireLoaded(c *Checkpoint) error {
	c.Kind = retired
	return s.saveHead(c)
}

// Tidy prunes after c was added. Pruning reads every head, so after a run that changed nothing, or where the heads are
// large, it waits for every tenth checkpoint unless c has taken much room.
func (s Store) Tidy(c *Checkpoint, inUse []string) error {
	const (
		manyBlobs  = 500
		muchRoom   = 16 << 20
		pruneEvery = 10
	)

	canWait := c.Kind == retired || len(c.Saved) > manyBlobs
	if canWait && c.Added < muchRoom && len(s.ids())%pruneEvery != 0 {
		return nil
	}
	return s.Prune(time.Now(), inUse)
}

// Prune applies the pruning rule, and frees the blobs that no checkpoint needs. The checkpoints in inUse stay.
func (s Store) Prune(now time.Time, inUse []string) error {
	heads, _, err := s.allHeads()
	if err != nil {
		return err
	}
	kept, expired := applyPruningRule(heads, now, inUse)

	for _, c := range expired {
		if err := s.Forget(c.ID); err != nil {
			return err
		}
	}
	return s.freeBlobs(kept)
}

// applyPruningRule divides heads, which are newest first, into those that stay and those that go.
func applyPruningRule(heads []*Checkpoint, now time.Time, inUse []string) (kept, expired []*Checkpoint) {
	var newerCount int
	var newerBytes int64

	for i, c := range heads {
		isNeeded := c.Kind == DraftBase || c.Unfinished || slices.Contains(inUse, c.ID)

		// The very newest stays even if it is retired, since the next checkpoint starts from it.
		keep := isNeeded || i == 0

		if c.isListed() {
			isWithinRule := newerCount < keepCount && now.Sub(c.Time) < keepAge && newerBytes < keepBytes
			if newerCount == 0 || isWithinRule {
				keep = true
			}
			newerCount++
			newerBytes += c.Added
		}

		if keep {
			kept = append(kept, c)
		} else {
			expired = append(expired, c)
		}
	}
	return kept, expired
}

// freeBlobs deletes the blobs that none of kept needs, and the temporary files of processes that were killed.
func (s Store) freeBlobs(kept []*Checkpoint) error {
	needed := map[string]bool{}
	for _, c := range kept {
		for _, name := range c.Saved {
			needed[name] = true
		}
		if c.After == nil {
			continue
		}
		for _, name := range c.After.Saved {
			needed[name] = true
		}
	}

	var errs []error
	for _, temporary := range (hostfs.Tree{}).Glob(s.Dir, store.TempPrefix+"*") {
		errs = append(errs, store.Remove(temporary))
	}

	entries, _ := os.ReadDir(s.blobDir()) // A blob that cannot be listed only takes room.
	for _, entry := range entries {
		if !needed[entry.Name()] {
			errs = append(errs, store.Remove(s.blobPath(entry.Name())))
		}
	}
	return errors.Join(errs...)
}
