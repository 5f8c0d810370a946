package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
)

// A file that git calls unchanged is not always what git has, byte for byte. Git may convert its line ends, or keep
// only a pointer for Git LFS, and it can miss an edit that keeps the file's size and time. This file finds such files.

// saveConverted checks the files that Take has assumed to be in git, and saves those that git cannot bring back.
func (s Store) saveConverted(ctx context.Context, facts gitfacts.Facts, c *Checkpoint, sc *scanner) error {
	root, err := hostfs.OpenRoot(s.Root)
	if err != nil {
		return err
	}
	defer root.Close()

	confirmByReading(root, c, sc.assumed)
	if len(sc.assumed) == 0 {
		return nil
	}

	readByGit, toSave := s.splitByIndexStamp(facts, c, sc.assumed)
	for repoRoot, places := range readByGit {
		converted, err := s.findConverted(ctx, c, c.Repo(repoRoot), places, sc.assumed)
		if err != nil {
			return err
		}
		toSave = append(toSave, converted...)
	}

	for _, place := range toSave {
		node := &c.nodes[place]
		if err := sc.readFile(root, node.Path, sc.assumed[place], node); err != nil {
			return fmt.Errorf("cannot save %s: %w", node.Path, err)
		}
	}
	return nil
}

// confirmByReading takes out of assumed the small files that have just the content that git has. It does so only if
// there are few files, since reading those is quicker than starting git.
func confirmByReading(root *os.Root, c *Checkpoint, assumed map[int]fs.FileInfo) {
	const (
		fewFiles  = 50
		smallFile = 32 << 10
	)
	if len(assumed) > fewFiles {
		return
	}

	for place, info := range assumed {
		if !info.Mode().IsRegular() || info.Size() > smallFile {
			continue
		}
		node := c.nodes[place]
		data, err := store.Read(root.OpenFile, node.Path, smallFile)
		if err == nil && hashBytes(c.Format, data) == node.Hash {
			delete(assumed, place)
		}
	}
}

// splitByIndexStamp divides the places in assumed. readByGit has, by the root of their repository, the files whose
// stamp is the very one that git's index records. The others may have an edit that git has missed.
func (s Store) splitByIndexStamp(
	facts gitfacts.Facts, c *Checkpoint, assumed map[int]fs.FileInfo,
) (readByGit map[string][]int, others []int) {
	remaining := make(map[string]int, len(assumed))
	for place := range assumed {
		remaining[c.nodes[place].Path] = place
	}

	readByGit = map[string][]int{}
	for _, repo := range facts.All() {
		root := repo.Layout.Root
		prefix := s.prefixOf(root)

		gitinspect.EachIndexed(repo, func(path []byte, matches func(hostfs.Stamp) bool) {
			place, found := remaining[prefix+string(path)]
			if found && matches(hostfs.StampFromInfo(assumed[place])) {
				readByGit[root] = append(readByGit[root], place)
				delete(remaining, c.nodes[place].Path)
			}
		})
	}
	return readByGit, slices.Collect(maps.Values(remaining))
}

// findConverted returns those of places, which are files of one repository, that neither git nor Git LFS can bring
// back. It marks the nodes of those that Git LFS can. A conversion shows in the size, so the files are not read.
func (s Store) findConverted(
	ctx context.Context, c *Checkpoint, owner Repo, places []int, assumed map[int]fs.FileInfo,
) ([]int, error) {
	repo := s.Git.Repo(owner.Layout)

	var hashes []string
	for _, place := range places {
		hashes = append(hashes, c.nodes[place].Hash)
	}
	sizes, err := repo.Sizes(ctx, hashes)
	if err != nil {
		return nil, err
	}
	hasBlobsSize := func(place int) bool { return sizes[c.nodes[place].Hash] == assumed[place].Size() }

	// Without LFS objects the sizes mostly settle it, and git need not be asked again.
	if !owner.hasLFSObjects() {
		places = slices.DeleteFunc(places, hasBlobsSize)
		if len(places) == 0 {
			return nil, nil
		}
	}

	inLFS, err := repo.InLFS(ctx)
	if err != nil {
		return nil, err
	}

	var differing []int
	var pointers []Node
	for _, place := range places {
		node := c.nodes[place]
		path := s.absolute(node.Path)
		isLFSFile := inLFS[path] && node.Mode.IsRegular()

		if hasBlobsSize(place) && (!isLFSFile || isBlobItself(path, node, c.Format)) {
			continue
		}
		differing = append(differing, place)
		if isLFSFile {
			pointers = append(pointers, node)
		}
	}

	backed, err := s.backedByLFS(ctx, owner, pointers)
	if err != nil {
		return nil, err
	}

	var converted []int
	for _, place := range differing {
		node := &c.nodes[place]
		_, isBacked := backed[node.Hash]
		node.LFS = isBacked && inLFS[s.absolute(node.Path)]
		if !node.LFS {
			converted = append(converted, place)
		}
	}
	return converted, nil
}

// isBlobItself judges a file of Git LFS that is as long as git's blob. It is that blob if it is the pointer, or if the
// blob is too long to be a pointer. Otherwise it is content that happens to be as long as its pointer.
func isBlobItself(path string, node Node, format string) bool {
	const pointerLimit = 1024
	start, _ := store.ReadHead(os.OpenFile, path, pointerLimit) // What cannot be read does not match the hash.
	return len(start) == pointerLimit || hashBytes(format, start) == node.Hash
}

// matchLFS finds, after a rescan, the files of c that still are what base's LFS pointers stand for. It gives them the
// pointer's hash again, so that they do not count as changed.
func (s Store) matchLFS(ctx context.Context, c, base *Checkpoint) {
	was := base.nodesByPath()

	candidates := map[string][]*Node{}
	for i, node := range c.nodes {
		old := was[node.Path]
		if old.LFS && old.Hash != node.Hash && node.Mode.IsRegular() {
			root := base.ownerOf(s.Root, node.Path).Layout.Root
			candidates[root] = append(candidates[root], &c.nodes[i])
		}
	}

	for root, nodes := range candidates {
		repo := base.Repo(root)

		// With other attributes than base's, in the tree or in git's own files, git could be made to overlook a change.
		if !c.hasRepo(root) || c.hasOtherAttributes(was) || c.Repo(root).Since(repo.State).Rest {
			continue
		}

		var paths []string
		for _, node := range nodes {
			paths = append(paths, s.absolute(node.Path))
		}
		hashes, _ := s.Git.Repo(repo.Layout).HashFiles(ctx, paths) // Without an answer the files count as changed.

		for i, hash := range hashes {
			node := nodes[i]
			if hash == was[node.Path].Hash {
				node.Hash = hash
				node.InGit = true
				node.LFS = true
			}
		}
	}
}

// hasOtherAttributes reports whether c has a .gitattributes that is new, or differs from the one in was.
func (c *Checkpoint) hasOtherAttributes(was map[string]Node) bool {
	for _, node := range c.nodes {
		if filepath.Base(node.Path) == ".gitattributes" && node.Hash != was[node.Path].Hash {
			return true
		}
	}
	return false
}
