package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// saveConverted saves the files that git calls unchanged but does not hold byte
// for byte, as when it converts line ends. Their size gives them away.
func (s Store) saveConverted(ctx context.Context, c *Checkpoint, sc *scanner) error {
	byOwner := map[string][]int{}
	for at := range sc.assumed {
		owner := c.owner(s.Root, c.nodes[at].Path).Layout.Root
		byOwner[owner] = append(byOwner[owner], at)
	}
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	for owner, places := range byOwner {
		repo := s.Git.Repo(c.Repo(owner).Layout)
		var hashes []string
		for _, at := range places {
			hashes = append(hashes, c.nodes[at].Hash)
		}
		sizes, err := repo.Sizes(ctx, hashes)
		if err != nil {
			return err
		}
		places = slices.DeleteFunc(places, func(at int) bool { return sizes[c.nodes[at].Hash] == sc.assumed[at].Size() })
		if len(places) == 0 {
			continue
		}
		inLFS, err := repo.InLFS(ctx)
		if err != nil {
			return err
		}
		for _, at := range places {
			node := &c.nodes[at]
			if node.LFS = inLFS[filepath.Join(s.Root, node.Path)]; !node.LFS {
				if node.Hash, err = sc.read(root, node.Path, sc.assumed[at]); err != nil {
					return fmt.Errorf("cannot save %s: %w", node.Path, err)
				}
				node.InGit = false
			}
		}
	}
	return nil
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
