package checkpoint

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/workspace/git"
)

// Take saves the work tree that facts describe. It changes nothing in it.
func (s Store) Take(ctx context.Context, facts git.Facts, include []string, kind Kind, label string) (*Checkpoint, error) {
	c := &Checkpoint{Kind: kind, Label: label, Time: time.Now(), Include: include, Format: facts.Config.Get("extensions.objectformat")}
	previous := s.newest()
	blobs := &blobs{store: s, format: c.Format}
	sc := s.newScanner(facts, include, blobs)
	sc.inGit, sc.assumed, sc.trustedUntil = make(map[string]string, len(facts.Index)), map[int]fs.FileInfo{}, facts.At
	if previous.Format != c.Format {
		previous.nodes = nil
	}
	for _, f := range append(facts.All(), facts.Nested...) {
		if !f.Complete {
			return nil, fmt.Errorf("git cannot read %s: %w", f.Layout.Root, f.Err)
		}
	}
	for _, f := range facts.All() {
		unchanged, err := f.Unchanged(ctx)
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
	if err := sc.run(s.Root); err != nil {
		return nil, err
	}
	c.nodes, c.uncovered = sc.nodes, sc.uncovered
	c.RootStamp, c.StampsSure = sc.rootStamp, sc.latest.Before(c.Time)
	isRules := func(path string) bool {
		return slices.Contains([]string{".gitignore", ".gitattributes"}, filepath.Base(path))
	}
	if sc.latest.Before(sc.trustedUntil) && !slices.ContainsFunc(c.uncovered, isRules) {
		memo := facts.Memo()
		c.Proof, c.Config, c.ignored = memo.Proof, memo.Config, memo.Ignored
	}
	if err := s.saveConverted(ctx, c, sc); err != nil {
		return nil, err
	}
	return c, s.save(c, blobs)
}

// newest returns the latest checkpoint, or an empty one. It only saves work, so an error is no matter.
func (s Store) newest() *Checkpoint {
	if ids := s.ids(); len(ids) > 0 {
		if c, err := s.Load(ids[len(ids)-1]); err == nil {
			return c
		}
	}
	return &Checkpoint{}
}

const maxChain = 16

// saveRepo saves what the remotes lack, or may lack.
func saveRepo(ctx context.Context, f git.Facts, previous Repo, blobs *blobs) (Repo, error) {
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
func packRepo(ctx context.Context, f git.Facts, previous Repo, blobs *blobs) (Repo, error) {
	state, err := f.State(ctx)
	if err != nil {
		return Repo{}, err
	}
	repo := Repo{State: state}
	previous.Packs = previous.gitPacks()
	if state.SameObjects(previous.State) && previous.Packed {
		return Repo{State: state, Needs: previous.Needs, Packs: previous.Packs, Packed: true}, nil
	}
	repo.Packed = true
	if repo.Needs, err = f.Repo().Needs(ctx, state); err != nil || len(repo.Needs) == 0 {
		return repo, err
	}
	known := state.Held
	if slices.Equal(previous.Held, state.Held) && len(previous.Packs) < maxChain {
		repo.Packs, known = previous.Packs, slices.Concat(known, previous.Needs)
		if slices.Equal(previous.Needs, repo.Needs) {
			return repo, nil
		}
	}
	pack, err := blobs.addStream(func(to io.Writer) error { return f.Repo().Pack(ctx, to, repo.Needs, known) })
	repo.Packs = append(slices.Clone(repo.Packs), pack)
	return repo, err
}

// Look returns the work tree as it is now, for comparing with base. It stores
// nothing, and trusts git only about what is ignored: a box may have forged the index.
func (s Store) Look(ctx context.Context, facts git.Facts, base *Checkpoint) (*Checkpoint, error) {
	return s.rescan(ctx, facts, base, &blobs{store: s, format: base.Format, dry: true})
}

// keep is Look, saved as the checkpoint before an undo.
func (s Store) keep(ctx context.Context, facts git.Facts, base *Checkpoint, kind Kind, label string) (*Checkpoint, error) {
	blobs := &blobs{store: s, format: base.Format}
	c, err := s.rescan(ctx, facts, base, blobs)
	if err != nil {
		return nil, err
	}
	c.Kind, c.Label, c.Unfinished = kind, label, true
	return c, s.save(c, blobs)
}

func (s Store) rescan(ctx context.Context, facts git.Facts, base *Checkpoint, blobs *blobs) (*Checkpoint, error) {
	c := &Checkpoint{Time: time.Now(), Include: base.Include, Format: base.Format}
	sc := s.scannerSince(facts, base, blobs)
	sc.known, sc.unlock = stillKnown(s.Root, base.nodes, base.Time), !blobs.dry
	if err := sc.run(s.Root); err != nil {
		return nil, err
	}
	c.nodes, c.uncovered = sc.nodes, slices.Concat(base.uncovered, sc.uncovered)
	for _, f := range facts.All() {
		// A repository that git cannot read has nothing to save but its files.
		if state, err := f.State(ctx); err == nil && f.Complete {
			repo, was := Repo{State: state}, base.Repo(f.Layout.Root)
			if blobs.dry {
				repo.lostLFS = len(s.damagedLFS(was, base.Time)) > 0
			} else {
				// An undo removes no LFS object, so those of base are enough.
				if repo, err = packRepo(ctx, f, was, blobs); err != nil {
					// The same goes for one that has lost objects, but not for a full disk.
					if f.Repo().Pack(ctx, io.Discard, repo.Needs, state.Held) == nil && repo.Needs != nil {
						return nil, err
					}
					repo = Repo{State: state}
				}
				repo.Packs, repo.LFS = slices.Compact(slices.Concat(was.Packs, repo.Packs)), was.LFS
			}
			c.Repos = append(c.Repos, repo)
		}
	}
	s.matchLFS(ctx, c, base)
	return c, nil
}

func (s Store) scannerSince(facts git.Facts, base *Checkpoint, blobs *blobs) *scanner {
	sc := s.newScanner(facts, base.Include, blobs)
	sc.lenient = true
	for _, path := range base.uncovered {
		sc.skipped[path] = true
	}
	for _, repo := range base.Repos {
		sc.skipped[s.relative(filepath.Join(repo.Layout.Root, ".git"))] = true
	}
	return sc
}

// WouldLeaveOut returns the ignored folders, and the ignored files that are too large, which a checkpoint would not hold.
func (s Store) WouldLeaveOut(facts git.Facts, include []string) []string {
	sc := s.newScanner(facts, include, nil)
	var paths []string
	for _, path := range slices.Sorted(maps.Keys(sc.ignored)) {
		info, err := os.Lstat(filepath.Join(s.Root, path))
		if covered, _ := sc.included(path); err != nil || covered || slices.Contains(sc.include, path+"/") {
			continue
		}
		if info.IsDir() {
			paths = append(paths, path+"/")
		} else if !sc.fitsIgnored(info.Size()) {
			paths = append(paths, path)
		}
	}
	return paths
}
