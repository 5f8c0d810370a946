package checkpoint

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitstate"
)

// Take saves the work tree that facts describe, and changes nothing in it. about has the new checkpoint's kind, label,
// run and folders.
func (s Store) Take(
	ctx context.Context, facts gitfacts.Facts, coverage Coverage, about Checkpoint,
) (*Checkpoint, error) {
	c := &about
	c.Time = time.Now()
	c.Format = facts.Config.Get("extensions.objectformat")
	c.detail = fullDetail
	c.setCoverage(coverage)

	if err := checkReadable(facts); err != nil {
		return nil, err
	}

	previous, unsynced := s.newest()
	blobs := &blobs{store: s, format: c.Format}
	sc := s.newScanner(facts, coverage, blobs)
	sc.inGit = make(map[string]string, len(facts.Index))
	sc.gitAskedAt = facts.At
	sc.assumed = map[int]fs.FileInfo{}

	for _, repoFacts := range facts.All() {
		if err := s.listUnchanged(ctx, repoFacts, sc.inGit); err != nil {
			return nil, err
		}
		repo, err := saveRepo(ctx, repoFacts, previous.Repo(repoFacts.Layout.Root), blobs)
		if err != nil {
			return nil, err
		}
		c.Repos = append(c.Repos, repo)
	}

	// A file is taken over only if it is older than both the previous checkpoint and git's answer.
	knownUntil := previous.Time
	if facts.At.Before(knownUntil) {
		knownUntil = facts.At
	}
	sc.earlier = checkEarlier(s.Root, c.reusableNodes(previous), knownUntil)

	sc.spendBudget()
	if err := sc.scanInto(c); err != nil {
		return nil, err
	}
	c.RootStamp = sc.rootStamp
	c.StampsSure = sc.latest.Before(c.Time)

	if err := s.saveConverted(ctx, facts, c, sc); err != nil {
		return nil, err
	}

	if c.needsAny(unsynced) {
		blobs.unsynced = true
	}
	if err := s.save(c, blobs); err != nil {
		return nil, err
	}
	return c, nil
}

// checkReadable returns an error unless git could read every repository of a work tree.
func checkReadable(facts gitfacts.Facts) error {
	// All leaves out a nested repository whose git folder was not even found.
	for _, repo := range slices.Concat(facts.All(), facts.Nested) {
		if !repo.Complete {
			return fmt.Errorf("git cannot read %s: %w", repo.Layout.Root, repo.Err)
		}
	}
	return nil
}

// listUnchanged adds to hashes each file of one repository that git calls unchanged, by its path in the work tree.
func (s Store) listUnchanged(ctx context.Context, facts gitfacts.Facts, hashes map[string]string) error {
	unchanged, err := gitinspect.Unchanged(ctx, facts)
	if err != nil {
		return err
	}

	prefix := s.prefixOf(facts.Layout.Root)
	for _, entry := range unchanged {
		hashes[prefix+entry.Path] = entry.Hash
	}
	return nil
}

// reusableNodes returns the nodes of previous that c may take over if their files are unchanged. It uses up previous.
func (c *Checkpoint) reusableNodes(previous *Checkpoint) []Node {
	if previous.Format != c.Format || previous.detail != c.detail {
		return nil
	}
	if c.hasSameLFS(previous) {
		return previous.nodes
	}

	// A file of Git LFS may have lost its object, so each of those is checked again.
	return slices.DeleteFunc(previous.nodes, func(node Node) bool { return node.LFS })
}

// needsAny reports whether c has content in any of some blobs.
func (c *Checkpoint) needsAny(blobs map[string]bool) bool {
	if len(blobs) == 0 {
		return false
	}
	return slices.ContainsFunc(c.contentBlobs(), func(name string) bool { return blobs[name] })
}

// newest returns the latest state of the tree that is stored, and those of its blobs that may not have reached the
// disk. That state only saves work, so if it cannot be read, an empty one will do.
func (s Store) newest() (c *Checkpoint, unsynced map[string]bool) {
	ids := s.ids()
	if len(ids) == 0 {
		return &Checkpoint{}, nil
	}
	c, err := s.loadHead(ids[len(ids)-1])
	if err != nil {
		return &Checkpoint{}, nil
	}

	// Record does not wait for the disk, so the blobs that only it has added may not be there yet.
	if c.After != nil {
		unsynced = setOf(c.After.Saved)
		for _, name := range c.Saved {
			delete(unsynced, name)
		}
		c = c.After
	}

	if err := s.loadBody(c); err != nil {
		return &Checkpoint{}, nil
	}
	s.dropDamaged(c)
	return c, unsynced
}

// dropDamaged takes out of c whatever has lost its blob, so that the damage does not pass to the next checkpoint.
func (s Store) dropDamaged(c *Checkpoint) {
	c.nodes = slices.DeleteFunc(c.nodes, func(node Node) bool {
		return node.HasContent() && !node.InGit && !s.hasCopyOf(node)
	})

	for i, repo := range c.Repos {
		for _, pack := range repo.gitPacks() {
			if !s.isPackWhole(pack, c.Time) {
				c.Repos[i] = Repo{}
				break
			}
		}
	}
}

// hasCopyOf reports whether the store has a blob for a node, with the size that the file has in the work tree.
func (s Store) hasCopyOf(node Node) bool {
	blob := hostfs.StampOf(s.blobPath(node.Hash))
	return exists(blob) && blob.Size == hostfs.StampOf(s.absolute(node.Path)).Size
}

// isPackWhole checks a pack that was whole at a time. It reads the pack only if that has changed since.
func (s Store) isPackWhole(pack string, wholeAt time.Time) bool {
	path := s.blobPath(pack)
	stamp := hostfs.StampOf(path)
	if stamp.Size > 0 && stamp.Before(wholeAt) {
		return true
	}
	return hasSHA256(path, strings.TrimPrefix(pack, packPrefix))
}

// saveRepo saves what a repository's remotes lack or may lack: git's objects, and those of Git LFS. previous is the
// same repository in the previous checkpoint.
func saveRepo(ctx context.Context, facts gitfacts.Facts, previous Repo, blobs *blobs) (Repo, error) {
	repo, err := packRepo(ctx, facts, previous, blobs)
	if err != nil {
		return Repo{}, err
	}

	// While no ref moves and nothing is staged, no new LFS object is needed.
	if repo.SameObjects(previous.State) && previous.Packed && previous.LFSListed {
		previous.State = repo.State
		return previous, nil
	}

	if err := blobs.saveLFS(ctx, facts, &repo); err != nil {
		return Repo{}, err
	}
	return repo, nil
}

// maxPacks is how many packs a repository's checkpoints add to one another before one starts afresh.
const maxPacks = 16

// packRepo packs the git objects that a repository's remotes lack. While the remotes have not moved, it packs only what
// the previous checkpoint lacks too. If the packing itself fails, the result still has its Needs.
func packRepo(ctx context.Context, facts gitfacts.Facts, previous Repo, blobs *blobs) (Repo, error) {
	state, err := gitstate.Of(ctx, facts)
	if err != nil {
		return Repo{}, err
	}
	repo := Repo{State: state, Packed: true}
	previousPacks := previous.gitPacks()

	if previous.Packed && state.SameObjects(previous.State) {
		repo.Needs = previous.Needs
		repo.Packs = previousPacks
		return repo, nil
	}

	repo.Needs, err = gitstate.Needs(ctx, git.RepoOf(facts), state)
	if err != nil {
		return repo, err
	}
	if len(repo.Needs) == 0 {
		return repo, nil
	}

	// State.Held lists the commits that the remotes have.
	savedElsewhere := state.Held
	if slices.Equal(previous.Held, state.Held) && len(previousPacks) < maxPacks {
		repo.Packs = previousPacks
		if slices.Equal(previous.Needs, repo.Needs) {
			return repo, nil
		}
		savedElsewhere = slices.Concat(state.Held, previous.Needs)
	}

	pack, err := blobs.addPack(func(to io.Writer) error {
		return git.RepoOf(facts).Pack(ctx, to, repo.Needs, savedElsewhere)
	})
	if err != nil {
		return repo, err
	}
	repo.Packs = append(repo.Packs, pack)
	return repo, nil
}
