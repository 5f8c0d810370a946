package checkpoint

import (
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/workspace/git"
)

// stamp mixes the inode, the size and the time of the last change, which no box can set.
func stamp(info fs.FileInfo) uint64 {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return mix(stat.Ino, stat.Size, stat.Ctim.Nano())
}

func mix(inode uint64, size, changed int64) uint64 {
	const prime = 1099511628211
	return ((inode*prime)^uint64(size))*prime ^ uint64(changed)
}

func changedAt(info fs.FileInfo) time.Time {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return time.Unix(stat.Ctim.Unix())
}

// restat compares the stamps of nodes with those in tree, on every core, until report returns false.
// It reports each node's place, and the time of its last change if the stamp is the same.
func restat(tree string, nodes []Node, report func(at int, same bool, changed time.Time) bool) (finished bool) {
	root, err := os.Open(tree)
	if err != nil {
		return false
	}
	defer root.Close()
	top := int(root.Fd())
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
			var stat unix.Stat_t
			err := unix.Fstatat(open, path[name:], &stat, unix.AT_SYMLINK_NOFOLLOW)
			if !report(at, err == nil && mix(stat.Ino, stat.Size, stat.Ctim.Nano()) == nodes[at].Stamp, time.Unix(stat.Ctim.Unix())) {
				stopped.Store(true)
			}
		}
	}
	var group sync.WaitGroup
	for from, share := 0, max(1000, len(nodes)/runtime.GOMAXPROCS(0)+1); from < len(nodes); from += share {
		group.Go(func() { check(from, min(from+share, len(nodes))) })
	}
	group.Wait()
	return !stopped.Load()
}

// sameFiles reports, without reading any, that no file or folder of the work tree has changed since c.
// A new file shows in its folder's stamp.
func (s Store) sameFiles(c *Checkpoint) bool {
	info, err := os.Stat(s.Root)
	return err == nil && stamp(info) == c.RootStamp && restat(s.Root, c.nodes, func(_ int, same bool, _ time.Time) bool { return same })
}

// earlier is what a scan can take over from a checkpoint.
type earlier struct {
	nodes  []Node
	places map[string]int
	quiet  []bool // by place: it has not changed
}

// learn finds the nodes that are quiet in tree. None is that changed after, or shortly before,
// the time read: it could have changed again under the same stamp.
func learn(tree string, nodes []Node, read time.Time) *earlier {
	e := &earlier{nodes: nodes, places: make(map[string]int, len(nodes)), quiet: make([]bool, len(nodes))}
	var group sync.WaitGroup
	group.Go(func() {
		for at, node := range nodes {
			e.places[node.Path] = at
		}
	})
	until := read.Add(-git.ClockTick)
	restat(tree, nodes, func(at int, same bool, changed time.Time) bool {
		e.quiet[at] = same && changed.Before(until)
		return true
	})
	group.Wait()
	return e
}

func (e *earlier) find(path string) (node Node, found, quiet bool) {
	place, found := e.places[path]
	if !found {
		return Node{}, false, false
	}
	return e.nodes[place], true, e.quiet[place]
}
