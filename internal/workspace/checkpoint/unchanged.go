package checkpoint

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// Untouched reports, without running git or reading a file, that nothing has changed since c.
func (s Store) Untouched(c *Checkpoint) bool {
	for _, repo := range c.Repos {
		if len(s.damagedLFS(repo, c.Time)) > 0 || touched(repo.Layout.Dir, c.Time, false) || touched(filepath.Join(repo.Layout.Common, "refs"), c.Time, true) ||
			repo.Layout.Linked() && touched(repo.Layout.Common, c.Time, false) {
			return false
		}
	}
	return c.StampsSure && s.sameFiles(c)
}

// Drop is Retire for a checkpoint in hand. It reports whether that leaves nothing new to prune.
func (s Store) Drop(c *Checkpoint) (traceless bool) {
	if c.repeats && len(s.ids()) > 1 {
		return os.Remove(s.path(c.ID)) == nil
	}
	if c.Kind == "" { // It could not be loaded.
		_ = s.Retire(c.ID)
	} else {
		c.Kind = spare
		_ = s.saveHead(c) // If it stays listed, it only restores what is there.
	}
	return false
}

// touched reports whether dir or an entry in it has changed, and with deep, anything under it.
func touched(dir string, since time.Time, deep bool) bool {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return true
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	if err != nil || !hostfs.StampOf(dir).Before(since) {
		return true
	}
	var rest []Node
	for _, entry := range entries {
		if !entry.IsDir() || !deep && !slices.Contains([]string{"info", "logs", "objects", "refs", "reftable"}, entry.Name()) {
			rest = append(rest, Node{Path: entry.Name()})
		} else if touched(filepath.Join(dir, entry.Name()), since, deep) {
			return true
		}
	}
	return !restat(dir, rest, func(_ int, now hostfs.Stamp) bool { return now.Before(since) })
}

// restat reports the place of each of nodes and its stamp in tree, on every core, until report returns false.
func restat(tree string, nodes []Node, report func(at int, now hostfs.Stamp) bool) (finished bool) {
	top, err := unix.Open(tree, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(top)
	var stopped atomic.Bool
	check := func(from, to int) {
		// Looking a name up in its open folder is quicker than walking its whole path.
		dir, open := "", -1
		defer func() { unix.Close(open) }()
		for at := from; at < to && !stopped.Load(); at++ {
			path := nodes[at].Path
			name := strings.LastIndexByte(path, '/') + 1
			if path[:name] != dir || open < 0 {
				unix.Close(open)
				dir = path[:name]
				open, _ = unix.Openat(top, "./"+dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) // The next call then fails.
			}
			if !report(at, hostfs.StampAt(open, path[name:], unix.AT_SYMLINK_NOFOLLOW)) {
				stopped.Store(true)
			}
		}
	}
	var group sync.WaitGroup
	share := len(nodes)
	if share >= 200 { // With fewer, waking a core costs more than it saves.
		share = max(100, share/runtime.GOMAXPROCS(0)+1)
	}
	for from := share; from < len(nodes); from += share {
		group.Go(func() { check(from, min(from+share, len(nodes))) })
	}
	check(0, min(share, len(nodes)))
	group.Wait()
	return !stopped.Load()
}

// sameFiles reports, without reading any, that no file or folder of the work tree has changed since c.
// A new file shows in its folder's stamp.
func (s Store) sameFiles(c *Checkpoint) bool {
	return hostfs.StampOf(s.Root).Sum() == c.RootStamp &&
		restat(s.Root, c.nodes, func(at int, now hostfs.Stamp) bool { return now.Sum() == c.nodes[at].Stamp })
}

// earlier is what a scan can take over from a checkpoint.
type earlier struct {
	nodes  []Node
	places map[string]int
	quiet  []bool // by place: it has not changed
}

// stillKnown finds the nodes that are quiet in tree. None is that changed after, or shortly before,
// the time read: it could have changed again under the same stamp.
func stillKnown(tree string, nodes []Node, read time.Time) *earlier {
	e := &earlier{nodes: nodes, places: make(map[string]int, len(nodes)), quiet: make([]bool, len(nodes))}
	for at, node := range nodes {
		e.places[node.Path] = at
	}
	restat(tree, nodes, func(at int, now hostfs.Stamp) bool {
		e.quiet[at] = now != hostfs.Stamp{} && now.Sum() == nodes[at].Stamp && now.Before(read)
		return true
	})
	return e
}

func (e *earlier) find(path string) (node Node, found, quiet bool) {
	place, found := e.places[path]
	if !found {
		return Node{}, false, false
	}
	return e.nodes[place], true, e.quiet[place]
}
