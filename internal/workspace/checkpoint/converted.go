package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
)

// saveConverted saves the files that git calls unchanged but does not hold byte
// for byte: those whose line ends it converts, which their size gives away, and those with an edit that it has missed.
func (s Store) saveConverted(ctx context.Context, facts gitfacts.Facts, c *Checkpoint, sc *scanner) error {
	root, err := hostfs.OpenRoot(s.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if len(sc.assumed) <= 50 { // Reading a few small files is quicker than starting git.
		maps.DeleteFunc(sc.assumed, func(at int, info fs.FileInfo) bool {
			if !info.Mode().IsRegular() || info.Size() > 32<<10 {
				return false
			}
			data, err := store.Read(root.OpenFile, c.nodes[at].Path, 32<<10)
			hash, _ := (&blobs{format: c.Format, dry: true}).addBytes(data)
			return err == nil && hash == c.nodes[at].Hash
		})
	}
	if len(sc.assumed) == 0 {
		return nil
	}
	doubted, byOwner := make(map[string]int, len(sc.assumed)), map[string][]int{}
	for at := range sc.assumed {
		doubted[c.nodes[at].Path] = at
	}
	for _, f := range facts.All() {
		prefix := strings.TrimPrefix(s.relative(f.Layout.Root)+"/", "./")
		gitinspect.EachIndexed(f, func(path []byte, is func(hostfs.Stamp) bool) {
			if at, ok := doubted[prefix+string(path)]; ok && is(hostfs.StampFromInfo(sc.assumed[at])) {
				byOwner[f.Layout.Root] = append(byOwner[f.Layout.Root], at)
				delete(doubted, c.nodes[at].Path)
			}
		})
	}
	unheld := slices.Collect(maps.Values(doubted))
	for owner, places := range byOwner {
		converted, err := s.notInGit(ctx, c, c.Repo(owner), places, sc)
		if unheld = append(unheld, converted...); err != nil {
			return err
		}
	}
	for _, at := range unheld {
		if err := sc.hash(root, c.nodes[at].Path, sc.assumed[at], &c.nodes[at]); err != nil {
			return fmt.Errorf("cannot save %s: %w", c.nodes[at].Path, err)
		}
	}
	return nil
}

// notInGit keeps the places of the files that neither git nor Git LFS can bring back, and marks those that LFS can.
func (s Store) notInGit(ctx context.Context, c *Checkpoint, owner Repo, places []int, sc *scanner) ([]int, error) {
	repo := s.Git.Repo(owner.Layout)
	var hashes []string
	for _, at := range places {
		hashes = append(hashes, c.nodes[at].Hash)
	}
	sizes, err := repo.Sizes(ctx, hashes)
	if err != nil {
		return nil, err
	}
	sameSize := func(at int) bool { return sizes[c.nodes[at].Hash] == sc.assumed[at].Size() }
	if !slices.ContainsFunc(owner.Packs, isLFS) {
		if places = slices.DeleteFunc(places, sameSize); len(places) == 0 {
			return nil, nil
		}
	}
	inLFS, err := repo.InLFS(ctx)
	if err != nil {
		return nil, err
	}
	var pointers []Node
	places = slices.DeleteFunc(places, func(at int) bool {
		node := c.nodes[at]
		path := filepath.Join(s.Root, node.Path)
		if !inLFS[path] || !node.Mode.IsRegular() {
			return sameSize(at)
		}
		if sameSize(at) { // It is the pointer itself, or content that happens to be as long.
			data, _ := store.ReadHead(os.OpenFile, path, 1024)
			if hash, _ := (&blobs{format: c.Format, dry: true}).addBytes(data); hash == node.Hash || len(data) == 1024 {
				return true
			}
		}
		pointers = append(pointers, node)
		return false
	})
	backed, err := s.backedByLFS(ctx, owner, pointers)
	return slices.DeleteFunc(places, func(at int) bool {
		node := &c.nodes[at]
		_, ok := backed[node.Hash]
		node.LFS = ok && inLFS[filepath.Join(s.Root, node.Path)]
		return node.LFS
	}), err
}

// matchLFS finds the files that are what base's LFS pointers stand for.
func (s Store) matchLFS(ctx context.Context, c, base *Checkpoint) {
	was := base.byPath()
	candidates := map[string][]*Node{}
	for i, node := range c.nodes {
		if old := was[node.Path]; old.LFS && old.Hash != node.Hash && node.Mode.IsRegular() {
			root := base.owner(s.Root, node.Path).Layout.Root
			candidates[root] = append(candidates[root], &c.nodes[i])
		}
	}
	for root, nodes := range candidates {
		repo := base.Repo(root)
		var paths []string
		for _, node := range nodes {
			paths = append(paths, filepath.Join(s.Root, node.Path))
		}
		// With other attributes than base's, git could be made to overlook a change.
		if c.Repo(root).Layout.Dir == "" || !c.sameAttributes(was) || c.Repo(root).Since(repo.State).Rest {
			continue
		}
		hashes, _ := s.Git.Repo(repo.Layout).HashFiles(ctx, paths) // Without an answer they count as changed.
		for i, hash := range hashes {
			if hash == was[nodes[i].Path].Hash {
				nodes[i].Hash, nodes[i].InGit, nodes[i].LFS = hash, true, true
			}
		}
	}
}

func (c *Checkpoint) sameAttributes(was map[string]Node) bool {
	return !slices.ContainsFunc(c.nodes, func(n Node) bool { return filepath.Base(n.Path) == ".gitattributes" && n.Hash != was[n.Path].Hash })
}
