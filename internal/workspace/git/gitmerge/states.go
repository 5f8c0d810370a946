package gitmerge

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"boxenv/internal/workspace/git/gitstate"
)

// Purpose says what a merge is for, and so what becomes of a branch on which both sides have commits.
type Purpose struct {
	// TakeBack means that theirs is an older state. Our later commits then stay, under a commit that reverts.
	// Otherwise theirs is new work, which is merged in.
	TakeBack bool
	// Message is that of the commit which reverts or merges.
	Message string
}

// MergeStates is like ours.Merge, but has git merge the branches and the staged files that both sides have changed.
// The merged state is of use only if there are no overlaps.
func (s Scratch) MergeStates(
	ctx context.Context, base, ours, theirs gitstate.State, why Purpose,
) (gitstate.State, []Overlap, error) {
	merged, contested := ours.Merge(base, theirs)
	m := stateMerge{base: base, ours: ours, theirs: theirs, why: why, merged: merged, toJoin: map[string]sides{}}

	for _, name := range contested.Refs {
		m.toJoin[name] = sides{base: valueOf(base, name), ours: valueOf(ours, name), theirs: valueOf(theirs, name)}
	}
	if why.TakeBack {
		m.planHeadForUndo()
	} else {
		m.planHeadForNewWork()
	}
	if err := m.joinRefs(ctx, s); err != nil {
		return m.merged, nil, err
	}
	m.addUnmergeable(contested)

	if len(contested.Staged) == 0 {
		return m.merged, m.overlaps, nil
	}
	index, inIndex, err := s.mergeIndexes(ctx, base.Index, ours.Index, theirs.Index, m.merged.Index, contested.Staged)
	m.merged.Index = index
	return m.merged, slices.Concat(inIndex, m.overlaps), err
}

// valueOf returns the value of a ref, or of HEAD.
func valueOf(state gitstate.State, name string) string {
	if name == "HEAD" {
		return state.Head
	}
	return state.Refs[name]
}

// stateMerge is a merge of three states that is under way.
type stateMerge struct {
	base, ours, theirs gitstate.State
	why                Purpose

	merged   gitstate.State
	overlaps []Overlap
	// toJoin has the three tips of each ref that git has to merge.
	toJoin map[string]sides
}

func (m *stateMerge) addOverlap(name string) { m.overlaps = append(m.overlaps, Overlap{Name: name}) }

// checkedOut returns the commit that each of the states has checked out.
func (m *stateMerge) checkedOut() sides {
	return sides{base: m.base.Commit(), ours: m.ours.Commit(), theirs: m.theirs.Commit()}
}

// planHeadForNewWork handles a side that has switched branches.
func (m *stateMerge) planHeadForNewWork() {
	weHaveCommitted := m.ours.Commit() != m.base.Commit()

	// The files get both sides' work. So if their side has made a branch and checked it out, that gets ours too.
	branch := m.theirs.Branch()
	isTheirNewBranch := branch != "" && m.base.Refs[branch] == "" && m.ours.Refs[branch] == ""
	if isTheirNewBranch && weHaveCommitted {
		m.toJoin[branch] = m.checkedOut()
	}

	// Their files belong on the branch that they started from. A detached HEAD that has only moved on is no switch.
	weHaveMovedHead := m.ours.Head != m.base.Head && m.ours.Head != m.theirs.Head
	involvesBranch := m.ours.Branch() != "" || m.base.Branch() != ""
	if weHaveMovedHead && involvesBranch {
		m.addOverlap("HEAD")
	}
}

// planHeadForUndo handles the undoing of a switch to a branch on which we have since committed. HEAD stays on that
// branch, which gets a commit that reverts. That is right only if the branch did not exist in the older state.
func (m *stateMerge) planHeadForUndo() {
	undoesSwitch := m.ours.Head == m.base.Head && m.ours.Head != m.theirs.Head
	weHaveCommitted := m.ours.Commit() != m.base.Commit()
	if !undoesSwitch || !weHaveCommitted {
		return
	}

	branch := m.ours.Branch()
	m.merged.Head = m.ours.Head
	m.toJoin[cmp.Or(branch, "HEAD")] = m.checkedOut()
	if m.theirs.Refs[branch] != "" {
		m.addOverlap("HEAD, on whose branch there are new commits")
	}
}

// joinRefs gives each ref in toJoin a tip with both sides' work, or adds an overlap for it.
func (m *stateMerge) joinRefs(ctx context.Context, s Scratch) error {
	for _, name := range slices.Sorted(maps.Keys(m.toJoin)) {
		tip, inFiles, err := s.joinTips(ctx, name, m.toJoin[name], m.why)
		if err != nil {
			return err
		}

		switch {
		case len(inFiles) > 0:
			m.overlaps = append(m.overlaps, inFiles...)
			m.addOverlap(name)
		case tip == "" && m.why.TakeBack:
			// An undo leaves a ref that cannot be joined as it is now.
		case tip == "":
			m.addOverlap(name)
		case name == "HEAD":
			m.merged.Head = tip
		default:
			m.merged.Refs[name] = tip
		}
	}
	return nil
}

// addUnmergeable adds an overlap for each contested thing that git cannot merge.
func (m *stateMerge) addUnmergeable(contested gitstate.Contested) {
	// An undo leaves such a branch alone, as the other work tree's later work.
	if !m.why.TakeBack {
		for _, name := range contested.Busy {
			m.addOverlap(name + ", which another worktree has checked out")
		}
	}
	for _, path := range contested.Files {
		m.addOverlap("git's " + filepath.Base(path))
	}
	for _, name := range contested.Settings {
		m.addOverlap("git's setting " + name.String())
	}
}
