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

// Layer is a draft's version of the work tree: a folder with either a whole copy, or only the files that differ.
type Layer struct {
	Dir string

	// Removed lists the paths of the base that the layer hides, with all that is under them. A whole copy has ".".
	Removed []string

	// Stamps has the stamp of each file that the layer began with as a copy of the base's. See Checkpoint.Stamps.
	Stamps map[string]uint64

	// Wrote reports whether the draft has changed anything at or under a path in Dir, as opposed to having copied it.
	Wrote func(path string) bool
}

// Stamps is called when the work tree at source has just been copied to dir. It returns the stamp of each copy whose
// original is still as c has it. While a copy keeps that stamp, it need not be read.
func (c *Checkpoint) Stamps(source, dir string) map[string]uint64 {
	stamps := map[string]uint64{}
	for _, node := range c.nodes {
		original := hostfs.StampOf(filepath.Join(source, node.Path))
		if original.Sum() == node.Stamp {
			stamps[node.Path] = hostfs.StampOf(filepath.Join(dir, node.Path)).Sum()
		}
	}
	return stamps
}

// Merge returns base with a layer on top, and stores the layer's files. facts describe the merged tree, so it is the
// layer's own rules and index that say what is ignored. No head is saved for the result, so its blobs are safe from
// pruning only while the store stays locked.
func (s Store) Merge(ctx context.Context, facts gitfacts.Facts, base *Checkpoint, layer Layer) (*Checkpoint, error) {
	c, err := s.scanLayer(facts, base, layer)
	if err != nil {
		return nil, err
	}
	c.nodes = stackNodes(base, layer, c.nodes)

	for _, repoFacts := range facts.All() {
		if !base.hasRepo(repoFacts.Layout.Root) {
			continue // The history of a repository that the draft has made is not applied.
		}

		state, err := gitstate.Of(ctx, repoFacts)
		if !repoFacts.Complete {
			err = repoFacts.Err // This says why git cannot read it, which any later error only follows from.
		}
		if err != nil {
			return nil, err
		}
		c.Repos = append(c.Repos, Repo{State: state})
	}
	return c, nil
}

// scanLayer returns the files that are in the layer's own folder.
func (s Store) scanLayer(facts gitfacts.Facts, base *Checkpoint, layer Layer) (*Checkpoint, error) {
	copies := slices.Clone(base.nodes)
	for i := range copies {
		copies[i].Stamp = layer.Stamps[copies[i].Path]
	}

	sc := s.newRescanner(facts, base, &blobs{store: s, format: base.Format})
	sc.top = hostfs.Tree{}.Canonical(layer.Dir)
	sc.earlier = checkEarlier(layer.Dir, copies, time.Now())
	sc.restoresAccess = true
	sc.leftOutOfBase = nil // The draft may have made something of its own at such a path.

	c := &Checkpoint{Format: base.Format}
	if err := sc.scanInto(c); err != nil {
		return nil, err
	}
	return c, nil
}

// stackNodes lays the nodes of a layer over those of base, and returns the result in tree order.
func stackNodes(base *Checkpoint, layer Layer, layerNodes []Node) []Node {
	stacked := map[string]Node{}

	removed := setOf(layer.Removed)
	for _, node := range base.nodes {
		if !removed.hasAtOrAbove(node.Path) {
			stacked[node.Path] = node
		}
	}

	// A whole copy also has what the base left out. That counts only where the draft has written it.
	leftOut := setOf(base.uncovered)
	for _, node := range layerNodes {
		if leftOut.hasAtOrAbove(node.Path) && !layer.Wrote(filepath.Join(layer.Dir, node.Path)) {
			continue
		}
		stacked[node.Path] = node
	}

	var nodes []Node
	for _, path := range slices.SortedFunc(maps.Keys(stacked), byTreeOrder) {
		parent := filepath.Dir(path)
		if parent != "." && !stacked[parent].Mode.IsDir() {
			delete(stacked, path) // A file has taken its folder's place. Deleting it drops its children in turn.
			continue
		}
		nodes = append(nodes, stacked[path])
	}
	return nodes
}

// DropRepositories takes back, in a merged tree, each change since base that lies in a .git. Such files could make the
// host's git run something. It returns the path of each .git in which the layer had added or changed anything.
func (c *Checkpoint) DropRepositories(base *Checkpoint) []string {
	var takenBack Changes
	var gitDirs []string

	for _, change := range c.filesSince(base) {
		gitDir, isInGitDir := enclosingGitDir(change.Path)
		if !isInGitDir {
			continue
		}
		takenBack.Files = append(takenBack.Files, change)
		if change.New.Exists() {
			gitDirs = append(gitDirs, gitDir)
		}
	}

	c.nodes = c.withOldSides(takenBack).nodes
	return slices.Compact(gitDirs)
}

// enclosingGitDir returns path up to its first part that is named .git. Case does not count, since some file systems
// ignore it.
func enclosingGitDir(path string) (string, bool) {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		if strings.EqualFold(part, ".git") {
			return strings.Join(parts[:i+1], "/"), true
		}
	}
	return "", false
}
