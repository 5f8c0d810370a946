package checkpoint

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/git/gitstate"
)

// merge is a three-way merge of whole checkpoints: it works out how to give ours what theirs has changed since base. It
// changes nothing in the work tree or its repositories.
type merge struct {
	plan *Plan

	base   *Checkpoint
	ours   *Checkpoint
	theirs *Checkpoint

	// source returns the repository from which to fetch the objects of theirs. It is nil if they need no fetching.
	source func(gitdir.Layout) git.Repo

	// resuming is set if ours is what an earlier attempt at this very merge has left.
	resuming bool
}

// run returns the changes to make, in the form of Plan.Changes, and the overlaps that prevent them.
func (m merge) run(ctx context.Context) (Changes, []gitmerge.Overlap, error) {
	paths := m.plan.Paths
	theirs := m.theirs.Since(m.base).Under(paths)
	ours := m.ours.Since(m.base).Under(paths)

	var merged Changes
	var overlaps []gitmerge.Overlap
	var err error

	files, contested := mergePaths(theirs.Files, ours.Files, m.ours.uncovered, m.resuming)
	if len(contested) > 0 {
		files, overlaps, err = m.mergeContents(ctx, files, contested)
		if err != nil {
			return Changes{}, nil, err
		}
	}
	merged.Files = files

	if len(paths) == 0 {
		merged.Repos, overlaps, err = m.mergeRepos(ctx, overlaps)
		if err != nil {
			return Changes{}, nil, err
		}
	}

	// When a run is taken back, the base is its end. What it renamed, and still has that name, is moved back.
	merged.Moves = commonMoves(ours.Moves, m.base.Moves)
	return merged, overlaps, nil
}

// mergeRepos merges each repository that theirs has changed. It adds to the overlaps that are known so far.
func (m merge) mergeRepos(ctx context.Context, overlaps []gitmerge.Overlap) ([]RepoChange, []gitmerge.Overlap, error) {
	store := m.plan.Store
	takesBack := m.plan.Purpose.TakeBack

	var changes []RepoChange
	for _, repo := range m.theirs.Repos {
		root := repo.Layout.Root
		theirs := repo.State
		ours := m.ours.Repo(root).State
		base := m.base.Repo(root).State

		// The run that is taken back left this repository unreadable, and Mend has repaired it since.
		if takesBack && !m.base.hasRepo(root) {
			base = ours
		}

		if base.Since(theirs).Empty() {
			continue
		}
		if !m.ours.hasRepo(root) {
			overlaps = append(overlaps, gitmerge.Overlap{Name: root + ", which git can no longer read"})
			continue
		}

		// Nothing will be done anyway, so git is not asked to merge. The user is only told of the refs that both moved.
		if len(overlaps) > 0 {
			if !takesBack {
				overlaps = append(overlaps, refsMovedByBoth(base, ours, theirs)...)
			}
			break
		}

		wanted, itsOverlaps, err := m.mergeRepo(ctx, base, ours, theirs)
		if err != nil {
			return nil, nil, err
		}
		overlaps = addOverlaps(overlaps, store.prefixOf(root), itsOverlaps)

		difference := ours.Since(wanted)
		if !difference.Empty() {
			change := RepoChange{Difference: difference, Old: wanted, New: ours, Other: root != store.Root}
			changes = append(changes, change)
		}
	}
	return changes, overlaps, nil
}

func refsMovedByBoth(base, ours, theirs gitstate.State) []gitmerge.Overlap {
	_, both := ours.Merge(base, theirs)

	var overlaps []gitmerge.Overlap
	for _, ref := range both.Refs {
		overlaps = append(overlaps, gitmerge.Overlap{Name: ref})
	}
	return overlaps
}

// addOverlaps adds more to overlaps, each name once and with a prefix.
func addOverlaps(overlaps []gitmerge.Overlap, prefix string, more []gitmerge.Overlap) []gitmerge.Overlap {
	for _, overlap := range more {
		overlap.Name = prefix + overlap.Name
		hasSameName := func(other gitmerge.Overlap) bool { return other.Name == overlap.Name }
		if !slices.ContainsFunc(overlaps, hasSameName) {
			overlaps = append(overlaps, overlap)
		}
	}
	return overlaps
}

// mergeRepo has git merge the states of one repository, in a scratch repository.
func (m merge) mergeRepo(
	ctx context.Context, base, ours, theirs gitstate.State,
) (gitstate.State, []gitmerge.Overlap, error) {
	scratch, err := m.plan.scratchRepo(ctx, ours.Layout)
	if err != nil {
		return gitstate.State{}, nil, err
	}
	if m.source != nil {
		if err := scratch.Import(ctx, m.source(ours.Layout), theirs.Objects(), ours.Tips()); err != nil {
			return gitstate.State{}, nil, err
		}
	}

	// These two are not written in one step, so the earlier attempt may have left half of them.
	if m.resuming {
		ours.Stash = base.Stash
		ours.Files = base.Files
	}

	merged, overlaps, err := scratch.MergeStates(ctx, base, ours, theirs, m.plan.Purpose)
	if err != nil {
		return gitstate.State{}, nil, err
	}

	operation := merged.Operation()
	if operation != "" && operation != theirs.Operation() {
		name := "the " + operation + " that is under way; finish or abort it first"
		overlaps = append(overlaps, gitmerge.Overlap{Name: name})
	}
	return merged, overlaps, nil
}

// scratchRepo returns the plan's scratch repository for a work tree, and makes it on the first call.
func (p *Plan) scratchRepo(ctx context.Context, layout gitdir.Layout) (gitmerge.Scratch, error) {
	if scratch, made := p.scratchRepos[layout.Root]; made {
		return scratch, nil
	}

	dir := filepath.Join(p.scratchReposDir(), strconv.Itoa(len(p.scratchRepos)))
	scratch, err := gitmerge.NewScratch(ctx, p.Store.Git.Repo(layout), dir, p.blobs.format)
	if err != nil {
		return gitmerge.Scratch{}, err
	}
	p.scratchRepos[layout.Root] = scratch
	return scratch, nil
}

// mergePaths goes through their changes. For those that ours leaves room for, it returns what to write, in the form of
// Plan.Changes. The rest are contested. uncovered lists what our checkpoint does not cover.
func mergePaths(theirs, ours []Change, uncovered []string, resuming bool) (files []Change, contested []string) {
	side := newOurSide(ours, uncovered, resuming)

	for _, their := range theirs {
		current := their.Old
		if our, changed := side.changes[their.Path]; changed {
			current = our.New
		}

		if side.needsNothing(their, current) {
			continue
		}
		if side.contests(their, current) {
			contested = append(contested, their.Path)
			continue
		}
		files = append(files, Change{Path: their.Path, Old: their.New, New: current})
	}
	return files, contested
}

// ourSide is what mergePaths knows of our changes. Its methods judge one of their changes, given the current node that
// we have at its path.
type ourSide struct {
	changes map[string]Change

	// usedFolders has the folders under which we have added or changed something.
	usedFolders pathSet

	uncovered pathSet
	resuming  bool
}

func newOurSide(changes []Change, uncovered []string, resuming bool) ourSide {
	side := ourSide{
		changes:     map[string]Change{},
		usedFolders: pathSet{},
		uncovered:   setOf(uncovered),
		resuming:    resuming,
	}
	for _, change := range changes {
		side.changes[change.Path] = change
		if change.New.Exists() {
			side.usedFolders.addWithParents(filepath.Dir(change.Path))
		}
	}
	return side
}

// deletesFolder reports a change that takes away a folder and puts nothing in its place.
func (c Change) deletesFolder() bool { return c.Old.Mode.IsDir() && !c.New.Exists() }

// needsNothing reports a change that we have made too, or that deletes a folder which we still use.
func (s ourSide) needsNothing(their Change, current Node) bool {
	if current.sameAs(their.New) {
		return true
	}
	return their.deletesFolder() && current.Mode.IsDir() && s.usedFolders[their.Path]
}

// contests reports a change that cannot simply be made, because that could lose something of ours.
func (s ourSide) contests(their Change, current Node) bool {
	if s.hasOwnVersion(their, current) {
		return true
	}
	if their.New.Exists() && s.hasFileAbove(their.Path) {
		return true
	}
	if s.uncovered.hasAtOrAbove(their.Path) {
		return true // Our side does not cover the path, so it may have a file of its own there.
	}

	replacesFolderWithFile := current.Mode.IsDir() && their.New.HasContent()
	return replacesFolderWithFile && s.usedFolders[their.Path]
}

// hasOwnVersion reports whether we have changed the path too, in a way that their change would lose.
func (s ourSide) hasOwnVersion(their Change, current Node) bool {
	if current.sameAs(their.Old) {
		return false
	}

	// Two versions of a folder differ in no more than their mode.
	if current.Mode.IsDir() && (their.New.Mode.IsDir() || their.deletesFolder()) {
		return false
	}

	// The attempt that was cut short may have removed one kind of file and not yet made the other, or may have written
	// the content and not yet set the mode.
	if s.resuming {
		return current.Exists() && current.Hash != their.New.Hash
	}
	return true
}

// hasFileAbove reports whether we have put a file in the place of one of the folders above path.
func (s ourSide) hasFileAbove(path string) bool {
	if s.resuming {
		return false
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if s.changes[dir].New.HasContent() {
			return true
		}
	}
	return false
}
