package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// Store holds the checkpoints of one work tree.
type Store struct {
	Root string
	Dir  string
	Git  git.Program
}

// Of returns the store of a project's work tree.
func Of(p project.Project, program git.Program) Store {
	return Store{Root: p.Root, Dir: filepath.Join(p.State(), "checkpoints", p.TreeID()), Git: program}
}

// Locked runs do while no other process changes the store. Every change needs it.
func (s Store) Locked(do func() error) error { return store.Locked(filepath.Join(s.Dir, "lock"), do) }

const suffix = ".checkpoint"

func (s Store) path(id string) string { return filepath.Join(s.Dir, id+suffix) }

// ids returns every checkpoint's ID, oldest first.
func (s Store) ids() []string {
	entries, _ := os.ReadDir(s.Dir)
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// List returns the history, and the IDs of the checkpoints that cannot be read.
func (s Store) List() (_ History, damaged []string, _ error) {
	all, damaged, err := s.all()
	return slices.DeleteFunc(all, func(c *Checkpoint) bool { return c.Kind == spare || c.Kind == DraftBase }), damaged, err
}

// Forget gives up a damaged checkpoint.
func (s Store) Forget(id string) error { return store.Remove(s.path(id)) }

func (s Store) all() (all []*Checkpoint, damaged []string, _ error) {
	for _, id := range slices.Backward(s.ids()) {
		switch c, err := s.loadHead(id); {
		case err == nil:
			all = append(all, c)
		case errors.Is(err, store.ErrDamaged):
			damaged = append(damaged, id)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, nil, err
		}
	}
	return all, damaged, nil
}

// Load returns a whole checkpoint.
func (s Store) Load(id string) (*Checkpoint, error) {
	c, err := s.loadHead(filepath.Base(id))
	if err != nil {
		return nil, err
	}
	return c, s.loadBody(c)
}

func (s Store) loadHead(id string) (*Checkpoint, error) {
	return store.LoadExisting[*Checkpoint](s.path(id), formatVersion)
}

// loadBody reads its two halves at once, since each is large in a large tree.
func (s Store) loadBody(c *Checkpoint) error {
	var indexes []gitindex.Index
	var indexesErr error
	var group sync.WaitGroup
	group.Go(func() {
		indexes, indexesErr = store.LoadExisting[[]gitindex.Index](s.blobPath(c.Indexes), formatVersion)
	})
	b, err := store.LoadExisting[body](s.blobPath(c.Body), formatVersion)
	group.Wait()
	for i := range min(len(c.Repos), len(indexes)) {
		c.Repos[i].Index = indexes[i]
	}
	c.nodes, c.uncovered, c.ignored = b.Nodes, b.Uncovered, b.Ignored
	if err == nil {
		err = indexesErr
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("a part of checkpoint %s is missing, so %w", c.ID, store.ErrDamaged)
	}
	return err
}

// save writes the blobs first, so that a checkpoint that exists is whole.
func (s Store) save(c *Checkpoint, blobs *blobs) error {
	unsaved := blobs.added
	if err := s.saveBody(c, blobs); err != nil {
		return err
	}
	c.ID, c.Added = s.newID(c.Time), blobs.bytes
	if err := s.saveHead(c); err != nil || !unsaved {
		return err
	}
	return blobs.sync()
}

func (s Store) saveBody(c *Checkpoint, blobs *blobs) (err error) {
	var indexes []gitindex.Index
	for _, repo := range c.Repos {
		indexes = append(indexes, repo.Index)
	}
	c.Body, err = addPacked(blobs, body{Nodes: c.nodes, Ignored: c.ignored, Uncovered: c.uncovered})
	if err != nil {
		return err
	}
	c.Indexes, err = addPacked(blobs, indexes)
	if err != nil {
		return err
	}
	c.Saved = append(c.blobs(), c.Body, c.Indexes)
	return nil
}

// blobs lists the content that c holds.
func (c *Checkpoint) blobs() (names []string) {
	for _, repo := range c.Repos {
		names = append(names, repo.Packs...)
	}
	for _, node := range c.nodes {
		if node.Hash != "" && !node.InGit {
			names = append(names, node.Hash)
		}
	}
	return names
}

func addPacked[T any](blobs *blobs, value T) (string, error) {
	data, err := store.EncodeGob(formatVersion, value)
	if err != nil {
		return "", err
	}
	return blobs.addBytes(data)
}

// newID is later than every other, even if the clock has gone back.
func (s Store) newID(at time.Time) string {
	const layout = "20060102-150405.000000"
	id := at.UTC().Format(layout)
	for _, other := range s.ids() {
		if taken, err := time.Parse(layout, other); err == nil && other >= id {
			id = taken.Add(time.Microsecond).Format(layout)
		}
	}
	return id
}

func (s Store) saveHead(c *Checkpoint) error {
	return store.SaveUnsynced(s.path(c.ID), formatVersion, c.head())
}

// The pruning rule: a work tree keeps its newest checkpoint, and the others among the last 50 for 30 days,
// as long as the newer ones have stored less than 8 GiB.
const (
	keepCount = 50
	keepAge   = 30 * 24 * time.Hour
	keepBytes = 8 << 30
)

// Retire takes a checkpoint off the list, because its run changed nothing or its draft is gone.
func (s Store) Retire(id string) error {
	c, err := s.loadHead(id)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, store.ErrDamaged) {
		return s.Forget(id)
	}
	if err != nil {
		return err
	}
	c.Kind = spare
	return s.saveHead(c)
}

// Tidy is Prune after c was added. If c is a spare, or holds many files, it waits until that is worth the time.
func (s Store) Tidy(c *Checkpoint, inUse []string) error {
	if ids := len(s.ids()); (c.Kind == spare || len(c.Saved) > 500) && c.Added < 16<<20 && ids%10 != 0 {
		return nil
	}
	return s.Prune(time.Now(), inUse)
}

// Prune applies the pruning rule, and frees what no checkpoint needs. Those in inUse stay.
func (s Store) Prune(now time.Time, inUse []string) error {
	all, _, err := s.all()
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	listed, stored := 0, int64(0)
	for i, c := range all {
		keep := c.Kind == DraftBase || c.Unfinished || slices.Contains(inUse, c.ID) || i == 0
		if c.Kind != spare && c.Kind != DraftBase {
			listed++
			keep = keep || listed == 1 || listed <= keepCount && now.Sub(c.Time) < keepAge && stored < keepBytes
			stored += c.Added
		}
		if !keep {
			if err := store.Remove(s.path(c.ID)); err != nil {
				return err
			}
			continue
		}
		for _, name := range slices.Concat(c.Saved, cmp.Or(c.After, c).Saved) {
			needed[name] = true
		}
	}
	var errs []error
	for _, partial := range (hostfs.Tree{}).Glob(s.Dir, store.TempPrefix+"*") {
		errs = append(errs, store.Remove(partial))
	}
	entries, _ := os.ReadDir(s.blobPath(""))
	for _, entry := range entries {
		if !needed[entry.Name()] {
			errs = append(errs, store.Remove(s.blobPath(entry.Name())))
		}
	}
	return errors.Join(errs...)
}
