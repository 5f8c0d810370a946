package journal

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
)

// The gate takes a remote-tracking ref as proof that a commit is pushed. A box can move such a ref, and so make work
// seem safe that no remote has. So each move during a run is listed, and doubted until the remote confirms it. If the
// list itself is lost, every tracking ref is doubted.

const trackingPrefix = "refs/remotes/"

// Doubts returns the remote-tracking refs of a project, or of a second folder, that a box may have moved.
func Doubts(p project.Project) (gitinspect.Doubts, error) {
	var doubts gitinspect.Doubts
	for _, e := range openEntries(p.Dirs) {
		if asOwnProject(e.Project).ID() == asOwnProject(p).ID() {
			doubts.Running = append(doubts.Running, e.Tracking)
		}
	}

	for _, owner := range listOwners(p) {
		moves, err := loadMoves(owner)
		if errors.Is(err, errMovesLost) {
			// This is as if a run had begun with no ref at all, so that every ref has moved since.
			return gitinspect.Doubts{Running: append(doubts.Running, nil)}, nil
		}
		if err != nil {
			return doubts, err
		}
		doubts.Moves = append(doubts.Moves, moves...)
	}
	return doubts, nil
}

// isListLost recognises what Doubts returns when the list of moves is lost.
func isListLost(doubts gitinspect.Doubts) bool {
	count := len(doubts.Running)
	return count > 0 && doubts.Running[count-1] == nil
}

// Confirm drops the doubts that a remote has just answered, and those about refs that have moved on since. facts have
// to be those that were gathered with doubts.
func Confirm(p project.Project, doubts gitinspect.Doubts, facts gitfacts.Facts) error {
	if isListLost(doubts) && len(facts.Refs) > 0 {
		return renewMoves(p, facts)
	}
	if len(doubts.Moves) == 0 {
		return nil
	}
	return editMoves(p, func(moves []gitinspect.Move) []gitinspect.Move { return stillDoubted(moves, doubts, facts) })
}

// stillDoubted returns the moves that facts do not settle.
func stillDoubted(moves []gitinspect.Move, doubts gitinspect.Doubts, facts gitfacts.Facts) []gitinspect.Move {
	for _, repo := range facts.All() {
		moves = slices.DeleteFunc(moves, func(move gitinspect.Move) bool { return isSettled(move, doubts, repo) })
	}
	return moves
}

// isSettled reports whether the facts of one repository end the doubt about a move.
func isSettled(move gitinspect.Move, doubts gitinspect.Doubts, repo gitfacts.Facts) bool {
	if !repo.Complete || move.Repository != repo.Layout.Common {
		return false
	}
	if !slices.Contains(doubts.Moves, move) {
		return false // It was noted after the facts were gathered, so they say nothing about it.
	}
	if slices.Contains(repo.Confirmed, move.To) {
		return true
	}

	// If the ref is no longer where any box has put it, the user's own fetch has moved it on. That is sure only while
	// no box is running.
	if len(doubts.Running) > 0 {
		return false
	}
	for _, other := range doubts.Moves {
		if other.Ref == move.Ref && other.To == repo.Refs[move.Ref] {
			return false
		}
	}
	return true
}

// noteMoves lists the tracking refs that are not where they were at the run's start.
func (e *Entry) noteMoves(ctx context.Context, facts gitfacts.Facts) error {
	var moved []gitinspect.Move
	for repository, refs := range e.trackingRefsNow(ctx, facts) {
		for name, hash := range refs {
			was := e.Tracking[repository][name]
			if hash != was && !e.confirmed[hash] {
				moved = append(moved, gitinspect.Move{Repository: repository, Ref: name, From: was, To: hash})
			}
		}
	}

	if len(moved) == 0 {
		return nil
	}
	return editMoves(e.Project, func(moves []gitinspect.Move) []gitinspect.Move { return append(moves, moved...) })
}

// trackingRefsNow returns the tracking refs of each repository, by its common folder.
func (e *Entry) trackingRefsNow(ctx context.Context, facts gitfacts.Facts) map[string]gitfacts.Refs {
	now := map[string]gitfacts.Refs{}

	// A damaged index leaves facts without refs, so they are also read by themselves. Refs that git cannot read at all
	// make nothing seem to be pushed.
	for _, repo := range e.before.Repos {
		now[repo.Layout.Common], _ = e.program().Repo(repo.Layout).TrackingRefs(ctx)
	}

	for _, repo := range facts.All() {
		if repo.Complete {
			now[repo.Layout.Common] = repo.Refs.Under(trackingPrefix)
		}
	}
	return now
}

// errMovesLost reports that it is unknown which tracking refs a box has moved.
var errMovesLost = errors.New("the list of moved refs is damaged or gone")

func movesFile(p project.Project) string { return filepath.Join(p.State(), "moved-refs") }

// movesLock returns the path of the list's lock. That file stays for good, and so shows that there has been a list.
func movesLock(p project.Project) string { return movesFile(p) + ".lock" }

func loadMoves(p project.Project) ([]gitinspect.Move, error) {
	moves, err := store.LoadExisting[[]gitinspect.Move](movesFile(p), formatVersion)
	if errors.Is(err, store.ErrDamaged) {
		return nil, errMovesLost
	}
	if errors.Is(err, fs.ErrNotExist) {
		if (hostfs.Tree{}).Exists(movesLock(p)) {
			return nil, errMovesLost
		}
		return nil, nil
	}
	return moves, err
}

// listOwners returns the projects that list the moves of p's refs. If p is a second folder that is also a project in
// its own right, then both do.
func listOwners(p project.Project) []project.Project {
	own := asOwnProject(p)
	if own.ID() != p.ID() && (hostfs.Tree{}).Exists(own.State()) {
		return []project.Project{p, own}
	}
	return []project.Project{p}
}

// asOwnProject returns a second folder as the project that it may be in its own right. Any other stays as it is.
func asOwnProject(p project.Project) project.Project {
	p.Owner = ""
	return p
}

// editMoves changes each list of the moves of p's refs, whether or not another could be changed.
func editMoves(p project.Project, edit func([]gitinspect.Move) []gitinspect.Move) error {
	var errs []error
	for _, owner := range listOwners(p) {
		errs = append(errs, editList(owner, edit))
	}
	return errors.Join(errs...)
}

func editList(owner project.Project, edit func([]gitinspect.Move) []gitinspect.Move) error {
	// Taking the lock for the first time makes a list that never existed seem lost, so that is checked beforehand.
	_, errBeforeLocking := loadMoves(owner)

	return store.Locked(movesLock(owner), func() error {
		moves, err := loadMoves(owner)
		seemsLost := errors.Is(err, errMovesLost)
		if seemsLost && errBeforeLocking != nil {
			return nil // Every ref is doubted as it is, and a new list would end that.
		}
		if err != nil && !seemsLost {
			return err
		}

		edited := edit(slices.Clone(moves))
		if slices.Equal(edited, moves) {
			return nil
		}
		return store.Save(movesFile(owner), formatVersion, edited)
	})
}

// loseMoves has every tracking ref doubted, by leaving the lock without its list.
func loseMoves(p project.Project) error {
	return store.Locked(movesLock(p), func() error { return store.Remove(movesFile(p)) })
}

// renewMoves replaces a lost list with one of all the tracking refs that the remote has not just confirmed.
func renewMoves(p project.Project, facts gitfacts.Facts) error {
	var moves []gitinspect.Move
	for _, repo := range facts.All() {
		if !repo.Complete {
			return nil // Its refs are unknown, so the list has to stay lost.
		}
		for name, hash := range repo.Refs.Under(trackingPrefix) {
			if !slices.Contains(repo.Confirmed, hash) {
				moves = append(moves, gitinspect.Move{Repository: repo.Layout.Common, Ref: name, To: hash})
			}
		}
	}

	return store.Locked(movesLock(p), func() error {
		// Another process may have renewed it meanwhile.
		if _, err := loadMoves(p); !errors.Is(err, errMovesLost) {
			return err
		}
		return store.Save(movesFile(p), formatVersion, moves)
	})
}
