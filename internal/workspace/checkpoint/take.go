package checkpoint

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitstate"
)

// Take saves the work tree that facts describe. It changes nothing in it. about has the checkpoint's kind, label, run and folders.
func (s Store) Take(ctx context.Context, facts gitfacts.Facts, coverage Coverage, about Checkpoint) (*Checkpoint, error) {
	c := &about
	c.Time, c.Format, c.Wide = time.Now(), facts.Config.Get("extensions.objectformat"), true
	c.Include, c.Exclude, c.Rebuilt, c.Plain = coverage.Include, coverage.Exclude, coverage.Rebuilt, coverage.Plain
	previous, unsynced := s.newest()
	blobs := &blobs{store: s, format: c.Format}
	sc := s.newScanner(facts, coverage, blobs)
	sc.inGit, sc.assumed, sc.trustedUntil = make(map[string]string, len(facts.Index)), map[int]fs.FileInfo{}, facts.At
	if previous.Format != c.Format || !previous.Wide {
		previous.nodes = nil
	}
	for _, f := range append(facts.All(), facts.Nested...) {
		if !f.Complete {
			return nil, fmt.Errorf("git cannot read %s: %w", f.Layout.Root, f.Err)
		}
	}
	for _, f := range facts.All() {
		unchanged, err := gitinspect.Unchanged(ctx, f)
		if err != nil {
			return nil, err
		}
		prefix := strings.TrimPrefix(s.relative(f.Layout.Root)+"/", "./")
		for _, entry := range unchanged {
			sc.inGit[prefix+entry.Path] = entry.Hash
		}
		repo, err := saveRepo(ctx, f, previous.Repo(f.Layout.Root), blobs)
		if err != nil {
			return nil, err
		}
		c.Repos = append(c.Repos, repo)
	}
	if !c.sameLFS(previous) { // Then a file may have lost its object, so each is checked again.
		previous.nodes = slices.DeleteFunc(previous.nodes, func(n Node) bool { return n.LFS })
	}
	sc.known = stillKnown(s.Root, previous.nodes, slices.MinFunc([]time.Time{previous.Time, facts.At}, time.Time.Compare))
	sc.choose()
	if err := sc.run(c); err != nil {
		return nil, err
	}
	c.RootStamp, c.StampsSure = sc.rootStamp, sc.latest.Before(c.Time)
	if err := s.saveConverted(ctx, facts, c, sc); err != nil {
		return nil, err
	}
	blobs.added = blobs.added || len(unsynced) > 0 && slices.ContainsFunc(c.blobs(), func(name string) bool { return unsynced[name] })
	return c, s.save(c, blobs)
}

// newest returns the latest state that is stored, or an empty one, and its blobs that may not have reached the disk.
// It only saves work, so an error is no matter.
func (s Store) newest() (c *Checkpoint, unsynced map[string]bool) {
	ids := s.ids()
	if len(ids) == 0 {
		return &Checkpoint{}, nil
	}
	c, err := s.loadHead(ids[len(ids)-1])
	if err == nil && c.After != nil {
		unsynced = setOf(c.After.Saved)
		for _, name := range c.Saved {
			delete(unsynced, name)
		}
		c = c.After
	}
	if err != nil || s.loadBody(c) != nil {
		return &Checkpoint{}, nil
	}
	s.dropDamaged(c)
	return c, unsynced
}

const maxChain = 16

// saveRepo saves what the remotes lack, or may lack.
func saveRepo(ctx context.Context, f gitfacts.Facts, previous Repo, blobs *blobs) (Repo, error) {
	repo, err := packRepo(ctx, f, previous, blobs)
	if err != nil {
		return repo, err
	}
	// While no ref moves and nothing is staged, no new LFS object is needed.
	if repo.SameObjects(previous.State) && previous.Packed && previous.LFSListed {
		previous.State = repo.State
		return previous, nil
	}
	err = blobs.saveLFS(ctx, f, &repo)
	return repo, err
}

// packRepo packs the git objects that the remotes lack. While they have not moved, it adds to the previous packs.
func packRepo(ctx context.Context, f gitfacts.Facts, previous Repo, blobs *blobs) (Repo, error) {
	state, err := gitstate.Of(ctx, f)
	if err != nil {
		return Repo{}, err
	}
	repo := Repo{State: state}
	previous.Packs = previous.gitPacks()
	if state.SameObjects(previous.State) && previous.Packed {
		return Repo{State: state, Needs: previous.Needs, Packs: previous.Packs, Packed: true}, nil
	}
	repo.Packed = true
	if repo.Needs, err = gitstate.Needs(ctx, git.RepoOf(f), state); err != nil || len(repo.Needs) == 0 {
		return repo, err
	}
	known := state.Held
	if slices.Equal(previous.Held, state.Held) && len(previous.Packs) < maxChain {
		repo.Packs, known = previous.Packs, slices.Concat(known, previous.Needs)
		if slices.Equal(previous.Needs, repo.Needs) {
			return repo, nil
		}
	}
	pack, err := blobs.addStream(func(to io.Writer) error { return git.RepoOf(f).Pack(ctx, to, repo.Needs, known) })
	repo.Packs = append(slices.Clone(repo.Packs), pack)
	return repo, err
}

// dropDamaged takes out of c whatever has lost its blob, so that the damage does not pass to the next checkpoint.
func (s Store) dropDamaged(c *Checkpoint) {
	c.nodes = slices.DeleteFunc(c.nodes, func(n Node) bool { return !s.isStored(n) })
	for i, repo := range c.Repos {
		if slices.ContainsFunc(repo.gitPacks(), func(pack string) bool { return !s.isAsWritten(pack, c.Time) }) {
			c.Repos[i] = Repo{}
		}
	}
}

// isStored reports a node that needs no blob, or whose blob has the size of its file.
func (s Store) isStored(n Node) bool {
	if n.Hash == "" || n.InGit {
		return true
	}
	blob := hostfs.StampOf(s.blobPath(n.Hash))
	return blob != hostfs.Stamp{} && blob.Size == hostfs.StampOf(filepath.Join(s.Root, n.Path)).Size
}

// isAsWritten reports a pack that has not changed since it was made, or else is whole.
func (s Store) isAsWritten(pack string, by time.Time) bool {
	stamp := hostfs.StampOf(s.blobPath(pack))
	return stamp.Size > 0 && stamp.Before(by) || hasHash(s.blobPath(pack), strings.TrimPrefix(pack, "pack-"))
}

// Scan returns the work tree as it is now, for comparing with base. It stores
// nothing, and trusts git only about what is ignored: a box may have forged the index.
func (s Store) Scan(ctx context.Context, facts gitfacts.Facts, base *Checkpoint) (*Checkpoint, error) {
	return s.rescan(ctx, facts, base, s.scannerSince(facts, base, &blobs{store: s, format: base.Format, dry: true}))
}

func (s Store) rescan(ctx context.Context, facts gitfacts.Facts, base *Checkpoint, sc *scanner) (*Checkpoint, error) {
	c := &Checkpoint{
		Time: time.Now(), Format: base.Format, Wide: base.Wide, Include: base.Include, Exclude: base.Exclude, Rebuilt: base.Rebuilt, Plain: base.Plain,
	}
	sc.known, sc.skims, sc.away = stillKnown(s.Root, base.nodes, base.Time), true, map[uint64]Left{}
	for _, left := range base.Left {
		if hostfs.StampOf(filepath.Join(s.Root, left.Path)).Inode != left.Stamp.Inode {
			sc.away[left.Stamp.Inode.Number] = left
		}
	}
	if err := sc.run(c); err != nil {
		return nil, err
	}
	for _, f := range facts.All() {
		// A repository that git cannot read has nothing to save but its files.
		state, err := gitstate.Of(ctx, f)
		if err != nil || !f.Complete {
			continue
		}
		repo, was := Repo{State: state}, base.Repo(f.Layout.Root)
		if !sc.blobs.dry {
			if repo, err = packRepo(ctx, f, was, sc.blobs); err != nil {
				// The same goes for one that has lost objects, but not for a full disk.
				if git.RepoOf(f).Pack(ctx, io.Discard, repo.Needs, state.Held) == nil && repo.Needs != nil {
					return nil, err
				}
				repo = Repo{State: state}
			}
			// No job removes an LFS object, so those of base are enough.
			packs := slices.DeleteFunc(slices.Clone(repo.Packs), func(pack string) bool { return slices.Contains(was.Packs, pack) })
			repo.Packs, repo.LFS = slices.Concat(was.Packs, packs), was.LFS
		}
		repo.lostLFS = !sc.unlock && len(s.damagedLFS(was, base.Time)) > 0
		c.Repos = append(c.Repos, repo)
	}
	s.matchLFS(ctx, c, base)
	return c, nil
}

// scannerSince covers what base does, and the paths of others, of which any may be nil.
func (s Store) scannerSince(facts gitfacts.Facts, base *Checkpoint, blobs *blobs, others ...*Checkpoint) *scanner {
	sc := s.newScanner(facts, base.coverage(), blobs)
	sc.later, sc.leftOut, sc.named = true, setOf(base.uncovered), map[string]bool{}
	if !base.Wide {
		sc.modes, sc.narrow = sc.modes&^specialBits, true
	}
	for _, repo := range base.Repos {
		sc.skipped[s.relative(filepath.Join(repo.Layout.Root, ".git"))] = true
	}
	for _, other := range others {
		for i := 0; other != nil && other != base && i < len(other.nodes); i++ {
			sc.named[other.nodes[i].Path] = true
		}
	}
	return sc
}
