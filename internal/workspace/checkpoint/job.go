package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/git/gitstate"
)

// Job is an undo, a redo or an apply in one work tree. Its steps are Mend, Plan, Plan.Save, Plan.Carry and
// Store.Finish. The store has to be locked for each.
type Job struct {
	Store Store

	// Inspect returns git's facts about the work tree as it is now.
	Inspect func() gitfacts.Facts

	// Wanted is what the tree is to be like.
	Wanted *Checkpoint

	// Base makes the job a merge: the tree gets only what differs between Base and Wanted, and keeps all other work.
	// To take back one run, Base is its end and Wanted its start. To apply a draft, it is the other way round.
	Base *Checkpoint

	// Paths limits the job to some files, if it is not empty. The repositories then stay as they are.
	Paths []string

	Purpose gitmerge.Purpose

	// Source returns the repository that has Wanted's objects. It is nil unless that is another one, as for a draft.
	Source func(gitdir.Layout) git.Repo

	// Resumed is the checkpoint before an earlier attempt at this job, if that was cut short.
	Resumed *Checkpoint
}

// start returns whichever of Wanted and Base is the older. The work tree is scanned for comparing with that one.
func (j Job) start() *Checkpoint {
	if j.Base != nil && !j.Purpose.TakeBack {
		return j.Base
	}
	return j.Wanted
}

// Plan is what a job would do now.
type Plan struct {
	Job

	// Changes is the list to carry out. It reads as a difference from the goal: the old side of each change is what is
	// to be, and the new side is what the tree has now.
	Changes Changes

	// Overlaps lists where other work is in the way of a merge. If there is any, nothing can be done.
	Overlaps []gitmerge.Overlap

	// Lacking lists the files that should come back, but whose copy is damaged or was too large to make.
	Lacking []string

	// Left lists the new ignored paths that no checkpoint covers, and that therefore stay.
	Left []string

	// now is the work tree as the plan has found it.
	now   *Checkpoint
	blobs *blobs

	// scratchRepos has the repositories in which git merges, by the root of the work tree that each stands in for.
	scratchRepos map[string]gitmerge.Scratch
}

// Plan scans the work tree, stores what differs in it, and works out the changes. The caller has to close the result.
// filesOnly is for when Mend has failed: the plan then only brings back the files whose content is in the store.
func (j Job) Plan(ctx context.Context, filesOnly bool) (*Plan, error) {
	if err := j.clearStaleLocks(); err != nil {
		return nil, err
	}

	p := &Plan{
		Job:          j,
		blobs:        &blobs{store: j.Store, format: j.start().Format},
		scratchRepos: map[string]gitmerge.Scratch{},
	}
	if err := p.scan(ctx); err != nil {
		return nil, err
	}

	if j.Base == nil {
		p.Changes = p.now.Since(j.Wanted).Under(j.Paths)
	} else if err := p.planMerge(ctx); err != nil {
		return nil, err
	}

	if filesOnly {
		p.keepOnlyStoredFiles()
	}
	p.dropLacking()
	if j.Base == nil && len(j.Paths) == 0 {
		p.Left = p.newlyLeftOut()
	}
	return p, nil
}

// Close deletes the plan's scratch repositories. If that fails, the next plan replaces them.
func (p *Plan) Close() { _ = store.RemoveAll(p.scratchReposDir()) }

func (p *Plan) scratchReposDir() string { return filepath.Join(p.Store.Dir, "benches") }

// clearStaleLocks removes the lock files that a killed git has left, and refuses if a git is still at work. Any other
// failure is dropped, since git itself reports a lock that is in its way.
func (j Job) clearStaleLocks() error {
	for _, repo := range j.start().Repos {
		err := gitstate.Unlock(j.Store.Git.Repo(repo.Layout))
		if errors.As(err, &gitdir.BusyError{}) {
			return err
		}
	}
	return nil
}

// scan sets p.now. It covers every path that one of the job's checkpoints has, since the job may overwrite those.
func (p *Plan) scan(ctx context.Context) error {
	start := p.start()
	facts := p.Inspect()

	sc := p.Store.newRescanner(facts, start, p.blobs)
	sc.restoresAccess = true
	for _, other := range []*Checkpoint{p.Wanted, p.Base, p.Resumed} {
		if other != nil && other != start {
			sc.alsoCover(other)
		}
	}

	now, err := p.Store.rescan(ctx, facts, start, sc)
	if err != nil {
		return err
	}
	p.now = now
	return nil
}

// planMerge sets the changes and overlaps of a job that has a Base.
func (p *Plan) planMerge(ctx context.Context) error {
	// A job that was cut short has left a tree in which its own changes would look like the user's. So its result is
	// worked out again from the tree that it began with.
	ours := p.now
	if p.Resumed != nil {
		ours = p.Resumed
	}

	whole := merge{plan: p, base: p.completeBase(ours), ours: ours, theirs: p.Wanted, source: p.Source}
	changes, overlaps, err := whole.run(ctx)
	if err != nil {
		return err
	}
	if p.Resumed == nil || len(overlaps) > 0 {
		p.Changes = changes
		p.Overlaps = overlaps
		return nil
	}

	// A second merge brings the present tree to that result. It needs no source, since the first one has put all the
	// objects into the scratch repositories.
	rest := merge{plan: p, base: p.Resumed, ours: p.now, theirs: p.Resumed.withOldSides(changes), resuming: true}
	p.Changes, p.Overlaps, err = rest.run(ctx)
	if err != nil {
		return err
	}
	p.Changes.Moves = commonMoves(changes.Moves, p.now.Moves)
	return nil
}

// completeBase returns the base for a merge. A draft may have written a file that its base left out. If the user has
// not changed that file since, ours has it as it was then, and so it is added to the base and causes no overlap.
func (p *Plan) completeBase(ours *Checkpoint) *Checkpoint {
	base := p.Base
	if base != p.start() {
		return base
	}

	var found Changes
	leftOut := setOf(base.uncovered)
	for _, node := range ours.nodes {
		if !node.HasContent() || !leftOut.hasAtOrAbove(node.Path) {
			continue
		}
		if hostfs.StampOf(p.Store.absolute(node.Path)).Before(base.Time) {
			found.Files = append(found.Files, Change{Path: node.Path, Old: node})
		}
	}
	return base.withOldSides(found)
}

// keepOnlyStoredFiles drops the changes that need git, and those that delete or rename anything.
func (p *Plan) keepOnlyStoredFiles() {
	var kept Changes
	for _, change := range p.Changes.Files {
		if change.Old.Exists() && !change.Old.InGit {
			kept.Files = append(kept.Files, change)
		}
	}
	p.Changes = kept
}

// dropLacking moves to Lacking each file whose content would have to come from a blob that is damaged or missing.
func (p *Plan) dropLacking() {
	var possible []Change
	for _, change := range p.Changes.Files {
		wanted := change.Old
		needsBlob := wanted.HasContent() && !wanted.InGit && wanted.Hash != change.New.Hash
		if needsBlob && !p.blobs.hasWhole(wanted) {
			p.Lacking = append(p.Lacking, change.Path)
			continue
		}
		possible = append(possible, change)
	}
	p.Changes.Files = possible
}

// newlyLeftOut returns what the scan has left out, and the job's start does not know under this name or another.
func (p *Plan) newlyLeftOut() []string {
	known := setOf(p.start().uncovered)
	for _, move := range p.now.Moves {
		known[move.Now] = true
	}

	var paths []string
	for _, left := range p.now.Left {
		if !known[left.Path] {
			paths = append(paths, left.Path)
		}
	}
	return paths
}

// Save makes a checkpoint of the tree as the plan has found it, and waits for the disk. about has its kind, label, run,
// folders and target. Save returns the checkpoint that takes the job back, which for a resumed job is the earlier one.
func (p *Plan) Save(about Checkpoint) (*Checkpoint, error) {
	c := p.now
	c.Label = about.Label
	c.Folders = about.Folders
	c.Target = about.Target
	c.Only = p.Paths
	c.Merged = p.Base != nil
	if p.Resumed == nil {
		c.Kind = about.Kind
		c.Run = about.Run
		c.Unfinished = true
	} else {
		c.Kind = beforeResuming
	}

	err := store.Under(p.Store.Root, ".", func(root *os.Root, _ string) error { return p.saveOverwritten(root) })
	if err != nil {
		return nil, err
	}

	// A blob that this plan found in the store may come from an earlier plan, which did not wait for the disk.
	p.blobs.unsynced = true
	if err := p.Store.save(c, p.blobs); err != nil {
		return nil, err
	}

	if p.Resumed != nil {
		return p.Resumed, nil
	}
	return c, nil
}

// saveOverwritten makes sure that the store has its own copy of each file that the plan changes. A file of Git LFS
// needs none, since its object is saved.
func (p *Plan) saveOverwritten(root *os.Root) error {
	overwritten := pathSet{}
	for _, change := range p.Changes.Files {
		overwritten[change.Path] = change.New.HasContent() && !change.New.LFS
	}

	for i := range p.now.nodes {
		node := &p.now.nodes[i]
		if !overwritten[node.Path] {
			continue
		}
		if err := p.saveCopy(root, node); err != nil {
			return fmt.Errorf("cannot save %s: %w", node.Path, err)
		}
	}
	return nil
}

// saveCopy stores a file that the scan has not: one that was too large to read, or was left to git, which may have lost
// it since.
func (p *Plan) saveCopy(root *os.Root, node *Node) error {
	if node.isUnread() {
		return p.blobs.addUnread(*node)
	}
	if !node.HasContent() || p.Store.hasCopyOf(*node) {
		return nil
	}

	info, err := root.Lstat(node.Path)
	if err != nil {
		return nil //nolint:nilerr // The file has gone since the scan, so the job cannot overwrite it.
	}
	hash, err := p.blobs.addSingleFile(root, node.Path, info)
	if err != nil {
		return err
	}
	node.Hash = hash
	node.InGit = false
	return nil
}

// Finish marks the job that followed the checkpoint id as done, and records what it took back and brought back. Any
// earlier job that was cut short can no longer be resumed, so it is marked as done too.
func (s Store) Finish(id string, undoes, revives []string) error {
	heads, _, err := s.allHeads()
	if err != nil {
		return err
	}

	var errs []error
	for _, c := range heads {
		if !c.Unfinished {
			continue
		}
		c.Unfinished = false
		if c.ID == id {
			c.Undoes = undoes
			c.Revives = revives
		}
		errs = append(errs, s.saveHead(c))
	}
	return errors.Join(errs...)
}

// commonMoves returns those of moves that others has too.
func commonMoves(moves, others []Move) []Move {
	var common []Move
	for _, move := range moves {
		if slices.Contains(others, move) {
			common = append(common, move)
		}
	}
	return common
}
