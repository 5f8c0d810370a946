package checkpoint

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
)

// Layer is a folder that holds another version of the work tree, or only the files that differ.
type Layer struct {
	Dir     string
	Removed []string          // what it takes away from the base, "." for everything
	Stamps  map[string]uint64 // of the files that it started with as copies of the base's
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
func (s Store) Merge(ctx context.Context, facts git.Facts, base *Checkpoint, layer Layer) (*Checkpoint, error) {
	sc := s.scannerSince(facts, base, &blobs{store: s, format: base.Format})
	copies := slices.Clone(base.nodes)
	for i := range copies {
		copies[i].Stamp = layer.Stamps[copies[i].Path]
	}
	sc.known, sc.unlock = stillKnown(layer.Dir, copies, time.Now()), true
	if err := sc.run(layer.Dir); err != nil {
		return nil, err
	}
	c := &Checkpoint{Format: base.Format, uncovered: sc.uncovered}
	merged := map[string]Node{}
	for _, node := range base.nodes {
		if !slices.Contains(layer.Removed, ".") && !hostfs.WithinAny(node.Path, layer.Removed) {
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
		state, err := f.State(ctx)
		if !f.Complete {
			err = f.Err
		}
		if err != nil {
			return nil, err
		}
		state.Files = base.Repo(f.Layout.Root).Files
		c.Repos = append(c.Repos, Repo{State: state})
	}
	return c, nil
}
