package checkpoint

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// This file tells by their stamps which files are unchanged, so that those need not be read.

// earlierNodes is what a scan can take over from an earlier checkpoint.
type earlierNodes struct {
	nodes []Node

	// places has the place in nodes of each path.
	places map[string]int

	// unchanged says for each place whether the file is still as its node describes it.
	unchanged []bool
}

// checkEarlier finds out which of nodes are unchanged in tree. readAt is when their content was read. A file that
// changed after that, or shortly before, does not count, since it could have changed again under the same stamp.
func checkEarlier(tree string, nodes []Node, readAt time.Time) *earlierNodes {
	earlier := &earlierNodes{
		nodes:     nodes,
		places:    make(map[string]int, len(nodes)),
		unchanged: make([]bool, len(nodes)),
	}
	for place, node := range nodes {
		earlier.places[node.Path] = place
	}

	visitStamps(tree, nodes, func(place int, now hostfs.Stamp) bool {
		earlier.unchanged[place] = exists(now) && now.Sum() == nodes[place].Stamp && now.Before(readAt)
		return true
	})
	return earlier
}

func (e *earlierNodes) find(path string) (node Node, found, unchanged bool) {
	place, found := e.places[path]
	if !found {
		return Node{}, false, false
	}
	return e.nodes[place], true, e.unchanged[place]
}

// exists reports whether a stamp is that of a file. A path with nothing at it has the zero stamp.
func exists(stamp hostfs.Stamp) bool { return stamp != hostfs.Stamp{} }

// visitStamps calls visit with the place of each of nodes and its present stamp in tree, until visit returns false. It
// reports whether it got through all of them. It uses every core, so calls of visit overlap.
func visitStamps(tree string, nodes []Node, visit func(place int, now hostfs.Stamp) bool) bool {
	top, err := unix.Open(tree, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(top)

	v := &stampVisitor{top: top, nodes: nodes, visit: visit}
	share := shareOfOneCore(len(nodes))

	var group sync.WaitGroup
	for from := share; from < len(nodes); from += share {
		group.Go(func() { v.visitRange(from, min(from+share, len(nodes))) })
	}
	v.visitRange(0, share)
	group.Wait()

	return !v.stopped.Load()
}

// shareOfOneCore returns how many of count files one core checks. It is never more than count.
func shareOfOneCore(count int) int {
	// For fewer files than this, waking a core costs more than it saves.
	const smallestShare = 100
	if count < 2*smallestShare {
		return count
	}

	evenShare := count/runtime.GOMAXPROCS(0) + 1
	return min(count, max(smallestShare, evenShare))
}

// stampVisitor is what the goroutines of visitStamps share.
type stampVisitor struct {
	// top is the descriptor of the tree's folder.
	top     int
	nodes   []Node
	visit   func(place int, now hostfs.Stamp) bool
	stopped atomic.Bool
}

// visitRange keeps each node's folder open for the nodes that follow it, since finding a name in an open folder is
// quicker than walking its whole path.
func (v *stampVisitor) visitRange(from, to int) {
	const none = -1
	openDir := ""
	fd := none

	for place := from; place < to && !v.stopped.Load(); place++ {
		path := v.nodes[place].Path
		nameStart := strings.LastIndexByte(path, '/') + 1
		dir := path[:nameStart]

		if fd == none || dir != openDir {
			unix.Close(fd)
			openDir = dir

			// If the folder is gone, fd is none, and StampAt returns the zero stamp.
			fd, _ = unix.Openat(v.top, "./"+dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		}

		stamp := hostfs.StampAt(fd, path[nameStart:], unix.AT_SYMLINK_NOFOLLOW)
		if !v.visit(place, stamp) {
			v.stopped.Store(true)
		}
	}
	unix.Close(fd)
}
