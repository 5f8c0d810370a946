package checkpoint

import (
	"errors"
	"os"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// The pruning rule: a work tree keeps its newest checkpoint, and the others among the last 20 for 30 days.
const (
	keepCount = 20
	keepAge   = 30 * 24 * time.Hour
)

// Retire takes a checkpoint off the list, because its run changed nothing or its draft is gone.
func (s Store) Retire(id string) error {
	c, err := s.loadHead(id)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	c.Kind = spare
	return s.saveHead(c)
}

// Prune applies the pruning rule, and frees what no checkpoint needs. Those in inUse stay.
func (s Store) Prune(now time.Time, inUse []string) error {
	all, err := s.all()
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	listed := 0
	for i, c := range all {
		keep := c.Kind == DraftBase || c.Unfinished || slices.Contains(inUse, c.ID) || i == 0
		if c.Kind != spare && c.Kind != DraftBase {
			listed++
			keep = keep || listed == 1 || listed <= keepCount && now.Sub(c.Time) < keepAge
		}
		if !keep {
			if err := store.Remove(s.path(c.ID)); err != nil {
				return err
			}
			continue
		}
		for _, name := range c.Saved {
			needed[name] = true
		}
	}
	for _, partial := range (hostfs.Tree{}).Glob(s.Dir, store.Unplaced+"*") {
		err = errors.Join(err, store.Remove(partial))
	}
	entries, _ := os.ReadDir(s.blobPath(""))
	for _, entry := range entries {
		if !needed[entry.Name()] {
			err = errors.Join(err, store.Remove(s.blobPath(entry.Name())))
		}
	}
	return err
}
