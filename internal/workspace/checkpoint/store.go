package checkpoint

import (
	"cmp"
	"errors"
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

// List returns the checkpoints without their bodies, newest first.
func (s Store) List() ([]*Checkpoint, error) {
	all, err := s.all()
	return slices.DeleteFunc(all, func(c *Checkpoint) bool { return c.Kind == spare || c.Kind == DraftBase }), err
}

func (s Store) all() ([]*Checkpoint, error) {
	var all []*Checkpoint
	for _, id := range slices.Backward(s.ids()) {
		// A power cut can leave half of one that held nothing unsaved.
		if c, err := s.loadHead(id); err == nil {
			all = append(all, c)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, store.ErrDamaged) {
			return nil, err
		}
	}
	return all, nil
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
	return store.LoadPacked[*Checkpoint](s.path(id), formatVersion)
}

// loadBody reads its two halves at once, since each is large in a large tree.
func (s Store) loadBody(c *Checkpoint) error {
	var indexes []git.Index
	var indexesErr error
	var group sync.WaitGroup
	group.Go(func() { indexes, indexesErr = store.LoadPacked[[]git.Index](s.blobPath(c.Indexes), formatVersion) })
	b, err := store.LoadPacked[body](s.blobPath(c.Body), formatVersion)
	group.Wait()
	for i := range min(len(c.Repos), len(indexes)) {
		c.Repos[i].Index = indexes[i]
	}
	c.nodes, c.uncovered, c.ignored = b.Nodes, b.Uncovered, b.Ignored
	return cmp.Or(err, indexesErr)
}

// save writes the blobs first, so that a checkpoint that exists is whole.
func (s Store) save(c *Checkpoint, blobs *blobs) error {
	var indexes []git.Index
	c.Saved = nil
	for _, repo := range c.Repos {
		indexes, c.Saved = append(indexes, repo.Index), append(c.Saved, repo.Packs...)
	}
	for _, node := range c.nodes {
		if node.Hash != "" && !node.InGit {
			c.Saved = append(c.Saved, node.Hash)
		}
	}
	unsaved := blobs.added
	var err, indexesErr error
	c.Body, err = addPacked(blobs, body{Nodes: c.nodes, Ignored: c.ignored, Uncovered: c.uncovered})
	if c.Indexes, indexesErr = addPacked(blobs, indexes); cmp.Or(err, indexesErr) != nil {
		return cmp.Or(err, indexesErr)
	}
	if c.Saved = append(c.Saved, c.Body, c.Indexes); c.ID == "" {
		c.ID = s.newID(c.Time)
	}
	if err := s.saveHead(c); err != nil || !unsaved {
		return err
	}
	return blobs.sync()
}

func addPacked[T any](blobs *blobs, value T) (string, error) {
	data, err := store.Pack(formatVersion, value)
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
	head := *c
	head.Repos = slices.Clone(c.Repos)
	for i := range head.Repos {
		head.Repos[i].Index = nil
	}
	return store.SavePacked(s.path(c.ID), formatVersion, &head)
}

// Latest returns the newest checkpoint of one of kinds, or nil.
func (s Store) Latest(kinds ...Kind) (*Checkpoint, error) {
	all, err := s.List()
	at := slices.IndexFunc(all, func(c *Checkpoint) bool { return slices.Contains(kinds, c.Kind) })
	if err != nil || at < 0 {
		return nil, err
	}
	for all[at].Unfinished && at+1 < len(all) && all[at+1].Unfinished {
		at++
	}
	return s.Load(all[at].ID)
}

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
