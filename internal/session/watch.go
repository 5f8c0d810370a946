package session

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/notify"
	"boxenv/internal/workspace/envfile"
	"boxenv/internal/workspace/journal"
)

// This file notices what is written in a run's folders, and passes that on to the covers and to the guard.
// It decides nothing.

// changes is a run's one watcher of whole trees.
type changes struct {
	mu      sync.Mutex
	tree    *notify.Tree // nil until the run has proved not to be a short one
	ended   bool
	failure error // why a file could not be covered, which has ended the run
	folders []watchedFolder
	pending map[string]bool // paths that the guard has yet to hear of
	wake    chan struct{}   // takes a value when there are some
}

// watchedFolder is the project or a second folder.
type watchedFolder struct {
	root    string
	roots   []string
	reach   func(dir string, parent notify.Reach) notify.Reach
	journal *journal.Entry // nil while the box cannot write it
}

// foldersToWatch needs r.looking.
func (r *run) foldersToWatch() []watchedFolder {
	var folders []watchedFolder
	for _, t := range r.trees() {
		area := r.covers.plan.EnvFilter.Area
		if t != &r.tree {
			if t.journal == nil {
				continue
			}
			area.Root, area.Git = t.folder.Root, t.facts
		}
		folders = append(folders, watchedFolder{t.folder.Root, area.Roots(), area.Reach(), t.journal})
	}
	return folders
}

// folderOf returns the innermost watched folder that holds a path.
func (c *changes) folderOf(path string) (found watchedFolder) {
	for _, folder := range c.folders {
		if len(folder.root) > len(found.root) && hostfs.Within(path, folder.root) {
			found = folder
		}
	}
	return found
}

func (c *changes) area() notify.Area {
	return notify.Area{
		Roots: func() (roots []string) {
			for _, folder := range c.folders {
				roots = append(roots, folder.roots...)
			}
			return roots
		},
		Reach: func(dir string, parent notify.Reach) notify.Reach {
			switch folder := c.folderOf(dir); {
			case folder.root == "":
				return notify.Skip
			case folder.journal != nil:
				return folder.journal.Reach(dir, folder.reach(dir, parent))
			case folder.reach(dir, parent) == notify.Whole:
				return notify.Whole
			}
			return notify.Skip // Only the guard looks into ignored folders.
		},
		Wanted: func(path string) bool { return envfile.IsNamed(path) || c.matters(path) },
		Denied: func(dir string) {
			if folder := c.folderOf(dir); folder.journal != nil {
				folder.journal.Reveal(dir)
			}
		},
	}
}

func (c *changes) matters(path string) bool {
	folder := c.folderOf(path)
	return folder.journal != nil && folder.journal.Matters(path)
}

// forGuard queues a change. It needs c.mu.
func (c *changes) forGuard(change notify.Change) {
	if !c.matters(change.Path) {
		return
	}
	// The launch has not listed the ignored folders, so there only its stamp tells that a file is new.
	if change.Reach != notify.Whole && !c.folderOf(change.Path).journal.IsNew(change.Path) {
		return
	}
	if c.pending == nil {
		c.pending = map[string]bool{}
	}
	c.pending[change.Path] = true
	c.wakeGuard()
}

// wakeGuard has the guard check soon. It needs no lock.
func (c *changes) wakeGuard() {
	select {
	case c.wake <- struct{}{}:
	default: // The guard has been called already.
	}
}

// takePending returns the paths that have changed since the last call.
func (c *changes) takePending() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	paths := slices.Collect(maps.Keys(c.pending))
	c.pending = nil
	return paths
}

// short returns why some folders are not watched, or nil.
func (c *changes) short() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree == nil {
		return nil
	}
	return c.tree.Short
}

// guards reports whether as many folders are watched for the guard as the box can write.
func (c *changes) guards(writable int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, folder := range c.folders {
		if folder.journal != nil {
			writable--
		}
	}
	return writable <= 0
}

// rescan lists all folders for the guard. That finds what no watch has reported.
func (c *changes) rescan(ctx context.Context, folders []watchedFolder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree == nil || c.ended {
		return
	}
	c.folders = folders
	for _, change := range c.tree.Scan(ctx) {
		c.forGuard(change)
	}
}

// catchUp sees to all that has been written so far. The first call lists folders, and watches them from then on.
func (r *run) catchUp(ctx context.Context, folders []watchedFolder) error {
	c := &r.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended || r.Command == nil {
		return nil
	}
	var found []notify.Change
	if c.tree == nil {
		c.folders = folders
		c.tree = notify.NewTree(c.area())
		found = c.tree.Scan(ctx)
	}
	found = append(found, c.tree.Changed(ctx)...)
	for ; len(found) > 0; found = c.tree.Changed(ctx) {
		for i, change := range found {
			c.forGuard(change)
			inArea := change.Reach == notify.Whole && hostfs.Within(change.Path, r.Project.Root)
			if !inArea || !envfile.IsNamed(change.Path) || i > 0 && change == found[i-1] {
				continue
			}
			if err := r.coverWritten(ctx, change.Path); err != nil {
				c.failure = err
				r.box.Kill()
				return err
			}
		}
	}
	return nil
}

// watchFolders returns once ctx ends, or with the reason why it has killed the box.
func (r *run) watchFolders(ctx context.Context) error {
	c := &r.changes
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(shortRun):
	}
	r.looking.Lock()
	folders := r.foldersToWatch()
	r.looking.Unlock()
	if err := r.catchUp(ctx, folders); err != nil || r.Command == nil {
		return err
	}
	go func() { _ = c.tree.Each(func() error { return r.catchUp(ctx, nil) }) }() // catchUp keeps its error.
	err := r.guardSites(ctx)
	if err != nil {
		r.box.Kill()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	go c.tree.Close()
	if c.failure != nil {
		return c.failure
	}
	return err
}
