package checkpoint

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitstate"
)

// This file scans a tree that a box has had, for comparing it with an earlier checkpoint, the base. The box may have
// forged git's index, so such a scan trusts git only about which paths are ignored.

// Scan returns the work tree as it is now, for comparing with base. It stores nothing.
func (s Store) Scan(ctx context.Context, facts gitfacts.Facts, base *Checkpoint) (*Checkpoint, error) {
	blobs := &blobs{store: s, format: base.Format, hashOnly: true}
	return s.rescan(ctx, facts, base, s.newRescanner(facts, base, blobs))
}

// Record is Scan at the end of the run or job that followed before. If the tree differs, it is stored as before's
// After, with shared as its Shared. Record does not wait for the disk, since the work tree itself still has all the
// content.
func (s Store) Record(
	ctx context.Context, facts gitfacts.Facts, before *Checkpoint, shared []string,
) (*Checkpoint, error) {
	blobs := &blobs{store: s, format: before.Format}
	after, err := s.rescan(ctx, facts, before, s.newRescanner(facts, before, blobs))
	if err != nil {
		return nil, err
	}
	if after.Since(before).Empty() {
		return after, nil
	}

	if err := saveBody(after, blobs); err != nil {
		return nil, err
	}

	// The stored head is edited, since before may be only a stand-in for a checkpoint that could not be loaded.
	head, err := s.loadHead(before.ID)
	if err != nil {
		return nil, err
	}
	before.Added += blobs.addedBytes
	head.Added = before.Added
	head.After = after.head()
	head.Shared = shared
	if err := s.saveHead(head); err != nil {
		return nil, err
	}
	return after, nil
}

// newRescanner returns a scanner that covers what base does, in the same detail.
func (s Store) newRescanner(facts gitfacts.Facts, base *Checkpoint, blobs *blobs) *scanner {
	sc := s.newScanner(facts, base.coverage(), blobs)
	sc.isRescan = true
	sc.detail = base.detail
	sc.leftOutOfBase = setOf(base.uncovered)
	sc.alsoWanted = pathSet{}

	// The box may have left a repository so that git no longer finds it. Its folder still is not part of the tree.
	for _, repo := range base.Repos {
		sc.gitDirs[s.relative(filepath.Join(repo.Layout.Root, ".git"))] = true
	}
	return sc
}

// alsoCover makes a rescan cover the paths that another checkpoint does.
func (sc *scanner) alsoCover(other *Checkpoint) {
	for _, node := range other.nodes {
		sc.alsoWanted[node.Path] = true
	}
}

// rescan returns the files and repositories of the work tree. sc has to come from newRescanner, with the same base.
func (s Store) rescan(ctx context.Context, facts gitfacts.Facts, base *Checkpoint, sc *scanner) (*Checkpoint, error) {
	c := &Checkpoint{Time: time.Now(), Format: base.Format, detail: base.detail}
	c.setCoverage(base.coverage())

	sc.earlier = checkEarlier(s.Root, base.nodes, base.Time)
	sc.mayLeaveUnread = true
	sc.displaced = s.displacedSince(base)
	if err := sc.scanInto(c); err != nil {
		return nil, err
	}

	for _, repoFacts := range facts.All() {
		state, err := gitstate.Of(ctx, repoFacts)
		if err != nil || !repoFacts.Complete {
			continue // A repository that git cannot read has nothing to save but its files.
		}
		was := base.Repo(repoFacts.Layout.Root)

		repo := Repo{State: state}
		if !sc.blobs.hashOnly {
			repo, err = repackRepo(ctx, repoFacts, state, was, sc.blobs)
			if err != nil {
				return nil, err
			}
		}

		// Only a job restores access. It has put back the objects of Git LFS before it scans.
		if !sc.restoresAccess {
			repo.lostLFS = len(s.damagedLFS(was, base.Time)) > 0
		}
		c.Repos = append(c.Repos, repo)
	}

	s.matchLFS(ctx, c, base)
	return c, nil
}

// displacedSince returns what base left out and is no longer at its path, by inode number.
func (s Store) displacedSince(base *Checkpoint) map[uint64]LeftOut {
	displaced := map[uint64]LeftOut{}
	for _, left := range base.Left {
		if hostfs.StampOf(s.absolute(left.Path)).Inode != left.Stamp.Inode {
			displaced[left.Stamp.Inode.Number] = left
		}
	}
	return displaced
}

// repackRepo saves a repository that a box has had. was is the same repository in the base.
func repackRepo(ctx context.Context, facts gitfacts.Facts, state gitstate.State, was Repo, blobs *blobs) (Repo, error) {
	repo, err := packRepo(ctx, facts, was, blobs)
	if err != nil {
		// If git can make the pack when it is not stored, the store is at fault, as on a full disk.
		if repo.Needs != nil && git.RepoOf(facts).Pack(ctx, io.Discard, repo.Needs, state.Held) == nil {
			return Repo{}, err
		}

		// Otherwise the repository has lost objects. That must not keep its files from being saved.
		repo = Repo{State: state}
	}

	// The base's blobs are kept for its LFS objects. No job removes such an object, so new ones need no copy.
	packs := slices.Clone(was.Packs)
	for _, pack := range repo.Packs {
		if !slices.Contains(was.Packs, pack) {
			packs = append(packs, pack)
		}
	}
	repo.Packs = packs
	repo.LFS = was.LFS
	return repo, nil
}
