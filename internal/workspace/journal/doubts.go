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

func movesFile(p project.Project) string { return filepath.Join(p.State(), "moved-refs") }

func loadMoves(p project.Project) ([]gitinspect.Move, error) {
	moves, err := store.LoadExisting[[]gitinspect.Move](movesFile(p), formatVersion)
	if isLost(p, err) {
		return nil, errMovesLost
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return moves, err
}

// keepers returns the projects that keep the moves of p's refs. A second folder that is a project too shares them with that.
func keepers(p project.Project) []project.Project {
	if own := itself(p); own.ID() != p.ID() && (hostfs.Tree{}).Exists(own.State()) {
		return []project.Project{p, own}
	}
	return []project.Project{p}
}

func editMoves(p project.Project, edit func([]gitinspect.Move) []gitinspect.Move) error {
	var errs []error
	for _, keeper := range keepers(p) {
		_, before := loadMoves(keeper)
		errs = append(errs, store.Locked(movesLock(keeper), func() error {
			moves, err := loadMoves(keeper)
			if lost := errors.Is(err, errMovesLost); lost && before != nil {
				return nil // Every ref is doubted as it is.
			} else if err != nil && !lost {
				return err
			}
			edited := edit(slices.Clone(moves))
			if slices.Equal(edited, moves) {
				return nil
			}
			return store.Save(movesFile(keeper), formatVersion, edited)
		}))
	}
	return errors.Join(errs...)
}

// Doubts returns the remote-tracking refs of a project, or of a second folder, that a box may have moved.
func Doubts(p project.Project) (doubts gitinspect.Doubts, _ error) {
	for _, r := range others(p.Dirs) {
		if itself(r.Project).ID() == itself(p).ID() {
			doubts.Running = append(doubts.Running, r.Tracking)
		}
	}
	for _, keeper := range keepers(p) {
		moves, err := loadMoves(keeper)
		if errors.Is(err, errMovesLost) {
			return gitinspect.Doubts{Running: append(doubts.Running, nil)}, nil // As if a run had begun with no ref at all.
		} else if err != nil {
			return doubts, err
		}
		doubts.Moves = append(doubts.Moves, moves...)
	}
	return doubts, nil
}

// Confirm drops the doubts that a remote has just answered, and those about refs that have moved on since.
func Confirm(p project.Project, doubts gitinspect.Doubts, facts gitfacts.Facts) error {
	if last := len(doubts.Running) - 1; last >= 0 && doubts.Running[last] == nil && len(facts.Refs) > 0 {
		return renewMoves(p, facts)
	}
	if len(doubts.Moves) == 0 {
		return nil
	}
	return editMoves(p, func(moves []gitinspect.Move) []gitinspect.Move { return stillDoubted(moves, doubts, facts) })
}

// stillDoubted judges only the moves among doubts, which are those that were known when facts were gathered.
func stillDoubted(moves []gitinspect.Move, doubts gitinspect.Doubts, facts gitfacts.Facts) []gitinspect.Move {
	for _, f := range facts.All() {
		moves = slices.DeleteFunc(moves, func(move gitinspect.Move) bool {
			current := slices.ContainsFunc(doubts.Moves, func(m gitinspect.Move) bool { return m.Ref == move.Ref && m.To == f.Refs[m.Ref] })
			return f.Complete && move.Repository == f.Layout.Common && slices.Contains(doubts.Moves, move) &&
				(slices.Contains(f.Confirmed, move.To) || !current && len(doubts.Running) == 0)
		})
	}
	return moves
}

// noteMoves records the tracking refs that differ from the run's start.
func (r *Entry) noteMoves(ctx context.Context, facts gitfacts.Facts) error {
	now := map[string]gitfacts.Refs{}
	for _, repo := range r.checkpoint.Repos {
		// Read apart from facts, which a damaged index would leave without refs.
		now[repo.Layout.Common], _ = r.program().Repo(repo.Layout).TrackingRefs(ctx)
	}
	for _, f := range facts.All() {
		if f.Complete {
			now[f.Layout.Common] = f.Refs.Under("refs/remotes/")
		}
	}
	var moved []gitinspect.Move
	for repository, refs := range now {
		for name, hash := range refs {
			if was := r.Tracking[repository][name]; was != hash && !r.confirmed[hash] {
				moved = append(moved, gitinspect.Move{Repository: repository, Ref: name, From: was, To: hash})
			}
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return editMoves(r.Project, func(moves []gitinspect.Move) []gitinspect.Move { return append(moves, moved...) })
}
