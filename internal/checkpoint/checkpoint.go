// Package checkpoint saves, outside the project, everything in it that the remote lacks, and puts it back.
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

	"boxenv/internal/git"
	"boxenv/internal/project"
	"boxenv/internal/store"
)

const formatVersion = 1

// Kind says what a checkpoint was taken before.
type Kind string

// The kinds of checkpoint.
const (
	BeforeRun   Kind = "run"
	BeforeUndo  Kind = "undo"
	BeforeRedo  Kind = "redo"
	BeforeApply Kind = "apply"
	duringUndo  Kind = "step"  // part of the way through an undo
	DraftBase   Kind = "draft" // kept for as long as its draft
	spare       Kind = "spare" // its run changed nothing; it only makes the next one quick
)

// Node is a file, link or folder of the work tree.
type Node struct {
	Path  string // relative to the root
	Mode  fs.FileMode
	Hash  string // as git hashes a blob; empty for a folder
	Stamp uint64 // changes whenever the file does
	InGit bool   // git holds the content, so the checkpoint does not
	LFS   bool   // Hash is that of the pointer from which Git LFS makes the file
	// Ignored files may hold secrets, so their content is never shown.
	Ignored bool
}

// Repo is one repository of the work tree.
type Repo struct {
	git.State

	Needs  git.Hashes // the objects that Packs were made for
	Packs  []string   // blobs
	Packed bool       // they hold all of Needs
}

// Checkpoint is a work tree at one moment.
type Checkpoint struct {
	ID      string // sorts by time
	Kind    Kind
	Label   string
	Time    time.Time
	Include []string // the ignored folders that it covers
	Repos   []Repo
	Format  string   // the hash of its blobs
	Body    string   // the blob that holds its body
	Indexes string   // the blob that holds the index of each of Repos
	Saved   []string // every blob that it needs
	// Unfinished marks the checkpoint before an undo that was cut short.
	Unfinished bool

	RootStamp uint64
	Settled   bool   // no file had changed so lately that its stamp could miss another change
	Proof     string // git's, if the tree was clean; see git.Memo

	repeats   bool     // an earlier checkpoint holds all that it does
	ignored   []string // as git listed them
	nodes     []Node   // parents first
	uncovered []string
}

// body is the bulk of a checkpoint. Launches that find the same tree share it.
type body struct {
	Nodes     nodeList
	Uncovered []string
	Ignored   []string
}

// Nodes returns the work tree's files and folders, parents first.
func (c *Checkpoint) Nodes() []Node { return c.nodes }

// Uncovered returns the ignored paths that the checkpoint does not hold, and that restoring leaves alone.
func (c *Checkpoint) Uncovered() []string { return c.uncovered }

// Paths lists the nodes and what is uncovered.
func (c *Checkpoint) Paths() []string {
	paths := append(make([]string, 0, len(c.uncovered)+len(c.nodes)), c.uncovered...)
	for _, node := range c.nodes {
		paths = append(paths, node.Path)
	}
	return paths
}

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

// List returns the checkpoints without their bodies, newest first.
func (s Store) List() ([]*Checkpoint, error) {
	all, err := s.all()
	return slices.DeleteFunc(all, func(c *Checkpoint) bool { return c.Kind == spare || c.Kind == DraftBase }), err
}

func (s Store) all() ([]*Checkpoint, error) {
	entries, _ := os.ReadDir(s.Dir)
	var all []*Checkpoint
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			c, err := s.loadHead(id)
			// A power cut can leave half of one that held nothing unsaved.
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrDamaged) {
				continue
			}
			if err != nil {
				return nil, err
			}
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b *Checkpoint) int { return cmp.Compare(b.ID, a.ID) })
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

func (s Store) loadBody(c *Checkpoint) error {
	var indexesErr error
	var group sync.WaitGroup
	group.Go(func() {
		var indexes []git.Index
		indexes, indexesErr = store.LoadPacked[[]git.Index](s.blobPath(c.Indexes), formatVersion)
		for i := range min(len(c.Repos), len(indexes)) {
			c.Repos[i].Index = indexes[i]
		}
	})
	b, err := store.LoadPacked[body](s.blobPath(c.Body), formatVersion)
	c.nodes, c.uncovered, c.ignored = b.Nodes, b.Uncovered, b.Ignored
	group.Wait()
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
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if taken, err := time.Parse(layout, strings.TrimSuffix(entry.Name(), suffix)); err == nil && taken.Format(layout) >= id {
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

func (c *Checkpoint) byPath() map[string]Node {
	nodes := make(map[string]Node, len(c.nodes))
	for _, node := range c.nodes {
		nodes[node.Path] = node
	}
	return nodes
}

// Repo returns the repository whose work tree is root, or the zero value.
func (c *Checkpoint) Repo(root string) Repo {
	for _, repo := range c.Repos {
		if repo.Layout.Root == root {
			return repo
		}
	}
	return Repo{}
}
