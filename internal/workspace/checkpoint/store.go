package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
)

// Store keeps the checkpoints of one work tree.
type Store struct {
	// Root is the work tree.
	Root string

	// Dir is the store's folder. It has a file with the head of each checkpoint, and a folder of blobs that they share.
	Dir string

	Git git.Program
}

// Of returns the store of a project's work tree.
func Of(p project.Project, program git.Program) Store {
	return Store{Root: p.Root, Dir: filepath.Join(p.State(), "checkpoints", p.TreeID()), Git: program}
}

// Locked runs do while no other process changes the store. Every method that changes it has to be called from there.
func (s Store) Locked(do func() error) error { return store.Locked(filepath.Join(s.Dir, "lock"), do) }

const headSuffix = ".checkpoint"

func (s Store) path(id string) string { return filepath.Join(s.Dir, id+headSuffix) }

func (s Store) blobDir() string { return filepath.Join(s.Dir, "blobs") }

func (s Store) blobPath(name string) string { return filepath.Join(s.Dir, "blobs", name) }

// ids returns every checkpoint's ID, oldest first.
func (s Store) ids() []string {
	entries, _ := os.ReadDir(s.Dir) // The folder does not exist before the first checkpoint.

	var ids []string
	for _, entry := range entries {
		if id, isHead := strings.CutSuffix(entry.Name(), headSuffix); isHead {
			ids = append(ids, id)
		}
	}
	return ids
}

// newID returns an ID that sorts after every other, even if the clock has gone back.
func (s Store) newID(at time.Time) string {
	const layout = "20060102-150405.000000"

	id := at.UTC().Format(layout)
	for _, other := range s.ids() {
		taken, err := time.Parse(layout, other)
		if err == nil && other >= id {
			id = taken.Add(time.Microsecond).Format(layout)
		}
	}
	return id
}

// List returns the history, and the IDs of the checkpoints that are damaged.
func (s Store) List() (history History, damaged []string, err error) {
	heads, damaged, err := s.allHeads()
	if err != nil {
		return nil, nil, err
	}

	for _, c := range heads {
		if c.isListed() {
			history = append(history, c)
		}
	}
	return history, damaged, nil
}

// isListed reports whether a checkpoint is part of the history.
func (c *Checkpoint) isListed() bool { return c.Kind != retired && c.Kind != DraftBase }

// allHeads returns the head of every checkpoint, newest first, and the IDs of those that are damaged.
func (s Store) allHeads() (heads []*Checkpoint, damaged []string, err error) {
	for _, id := range slices.Backward(s.ids()) {
		c, err := s.loadHead(id)
		switch {
		case errors.Is(err, store.ErrDamaged):
			damaged = append(damaged, id)
		case errors.Is(err, fs.ErrNotExist):
			// Another process has pruned it since the folder was listed.
		case err != nil:
			return nil, nil, err
		default:
			heads = append(heads, c)
		}
	}
	return heads, damaged, nil
}

// Load returns a whole checkpoint.
func (s Store) Load(id string) (*Checkpoint, error) {
	c, err := s.loadHead(filepath.Base(id)) // Base keeps an ID from leading out of the store.
	if err != nil {
		return nil, err
	}
	return c, s.loadBody(c)
}

// LoadAfter returns the whole of c.After, which must not be nil.
func (s Store) LoadAfter(c *Checkpoint) (*Checkpoint, error) {
	after := c.After.head()
	return after, s.loadBody(after)
}

func (s Store) loadHead(id string) (*Checkpoint, error) {
	c, err := store.LoadExisting[*Checkpoint](s.path(id), formatVersion)
	if err != nil {
		return nil, err
	}
	c.upgrade()
	return c, nil
}

// loadBody adds the nodes and the indexes to a head. It reads the two in parallel, since each is large in a large tree.
func (s Store) loadBody(c *Checkpoint) error {
	var indexes []gitindex.Index
	var indexesErr error
	var group sync.WaitGroup
	group.Go(func() {
		indexes, indexesErr = store.LoadExisting[[]gitindex.Index](s.blobPath(c.Indexes), formatVersion)
	})
	bulk, bodyErr := store.LoadExisting[body](s.blobPath(c.Body), formatVersion)
	group.Wait()

	for _, err := range []error{bodyErr, indexesErr} {
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("a part of checkpoint %s is missing, so %w", c.ID, store.ErrDamaged)
		}
		if err != nil {
			return err
		}
	}

	c.nodes = bulk.Nodes
	c.uncovered = bulk.Uncovered
	for i := range min(len(c.Repos), len(indexes)) {
		c.Repos[i].Index = indexes[i]
	}
	return nil
}

// save stores a new checkpoint and gives it its ID. The head is written last, so that a checkpoint that exists is
// whole. It waits for the disk only if there is new content: otherwise earlier checkpoints have all of that already.
func (s Store) save(c *Checkpoint, blobs *blobs) error {
	hasNewContent := blobs.unsynced
	if err := saveBody(c, blobs); err != nil {
		return err
	}

	c.ID = s.newID(c.Time)
	c.Added = blobs.addedBytes
	if err := s.saveHead(c); err != nil {
		return err
	}

	if !hasNewContent {
		return nil
	}
	return blobs.sync()
}

func (s Store) saveHead(c *Checkpoint) error {
	return store.SaveUnsynced(s.path(c.ID), formatVersion, c.head())
}

// saveBody stores the nodes and the indexes as blobs, and notes in c every blob that it needs.
func saveBody(c *Checkpoint, blobs *blobs) error {
	encoded, err := store.EncodeGob(formatVersion, body{Nodes: c.nodes, Uncovered: c.uncovered})
	if err != nil {
		return err
	}
	c.Body, err = blobs.addBytes(encoded)
	if err != nil {
		return err
	}

	var indexes []gitindex.Index
	for _, repo := range c.Repos {
		indexes = append(indexes, repo.Index)
	}
	encoded, err = store.EncodeGob(formatVersion, indexes)
	if err != nil {
		return err
	}
	c.Indexes, err = blobs.addBytes(encoded)
	if err != nil {
		return err
	}

	c.Saved = append(c.contentBlobs(), c.Body, c.Indexes)
	return nil
}

// contentBlobs names the blobs that have c's packs and files.
func (c *Checkpoint) contentBlobs() []string {
	var names []string
	for _, repo := range c.Repos {
		names = append(names, repo.Packs...)
	}
	for _, node := range c.nodes {
		if node.HasContent() && !node.InGit {
			names = append(names, node.Hash)
		}
	}
	return names
}
