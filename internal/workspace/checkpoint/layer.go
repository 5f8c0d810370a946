package checkpoint

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitstate"
)

// Layer is a folder that holds another version of the work tree, or only the files that differ.
type Layer struct {
	Dir     string
	Removed []string          // what it takes away from the base, "." for everything
	Stamps  map[string]uint64 // of the files that it started with as copies of the base's
	// Wrote tells its own work, at or under a path in Dir, from such copies.
	Wrote func(path string) bool
}

// Stamps returns the stamps of the copies, in dir, of c's files.
func (c *Checkpoint) Stamps(source, dir string) map[string]uint64 {
	stamps := map[string]uint64{}
	for _, node := range c.nodes {
		if hostfs.StampOf(filepath.Join(source, node.Path)).Sum() == node.Stamp {
			stamps[node.Path] = hostfs.StampOf(filepath.Join(dir, node.Path)).Sum()
		}
	}
	return stamps
}

// Merge returns base with a layer on top, and stores the layer's files. facts
// describe the merged tree. The result lasts only while the store is locked.
func (s Store) Merge(ctx context.Context, facts gitfacts.Facts, base *Checkpoint, layer Layer) (*Checkpoint, error) {
	sc := s.scannerSince(facts, base, &blobs{store: s, format: base.Format})
	copies := slices.Clone(base.nodes)
	for i := range copies {
		copies[i].Stamp = layer.Stamps[copies[i].Path]
	}
	// What is ignored is for the layer's own rules and index to say.
	sc.top = hostfs.Tree{}.Canonical(layer.Dir)
	sc.known, sc.unlock, sc.leftOut = stillKnown(layer.Dir, copies, time.Now()), true, nil
	c := &Checkpoint{Format: base.Format}
	if err := sc.run(c); err != nil {
		return nil, err
	}
	removed, leftOut := setOf(layer.Removed), setOf(base.uncovered)
	c.nodes, sc.nodes = nil, slices.DeleteFunc(sc.nodes, func(n Node) bool {
		return leftOut.holds(n.Path) && !layer.Wrote(filepath.Join(layer.Dir, n.Path))
	})
	merged := map[string]Node{}
	for _, node := range base.nodes {
		if !removed.holds(node.Path) {
			merged[node.Path] = node
		}
	}
	for _, node := range sc.nodes {
		merged[node.Path] = node
	}
	for _, path := range slices.SortedFunc(maps.Keys(merged), byTreeOrder) {
		if parent := filepath.Dir(path); parent != "." && !merged[parent].Mode.IsDir() {
			delete(merged, path) // A file has taken its folder's place.
			continue
		}
		c.nodes = append(c.nodes, merged[path])
	}
	for _, f := range facts.All() {
		if base.Repo(f.Layout.Root).Layout.Dir == "" {
			continue
		}
		state, err := gitstate.Of(ctx, f)
		if !f.Complete {
			err = f.Err
		}
		if err != nil {
			return nil, err
		}
		c.Repos = append(c.Repos, Repo{State: state})
	}
	return c, nil
}

// DropRepositories takes out of a merged tree whatever lies in a .git that differs from base, and names each of those.
func (c *Checkpoint) DropRepositories(base *Checkpoint) (dropped []string) {
	changed := c.Since(base).Files
	changed = slices.DeleteFunc(changed, func(change Change) bool {
		parts := strings.Split(change.Path, "/")
		at := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") })
		if at >= 0 && change.New.Path != "" {
			dropped = append(dropped, strings.Join(parts[:at+1], "/"))
		}
		return at < 0
	})
	c.nodes = c.with(Changes{Files: changed}).nodes
	return slices.Compact(dropped)
}
