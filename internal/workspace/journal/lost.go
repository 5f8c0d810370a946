package journal

import (
	"errors"
	"io/fs"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
)

// errMovesLost reports that it is unknown which tracking refs a box has moved. Then every one is doubted.
var errMovesLost = errors.New("the list of moved refs is damaged or gone")

func movesLock(p project.Project) string { return movesFile(p) + ".lock" }

// isLost judges an error in reading the list. Its lock shows that there has been one.
func isLost(p project.Project, err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, fs.ErrNotExist) && hostfs.Tree{}.Exists(movesLock(p))
}

// loseMoves has every tracking ref doubted.
func loseMoves(p project.Project) error {
	return store.Locked(movesLock(p), func() error { return store.Remove(movesFile(p)) })
}

// renewMoves replaces a lost list with one of all the tracking refs that the remote has not just confirmed.
func renewMoves(p project.Project, facts gitfacts.Facts) error {
	var moves []gitinspect.Move
	for _, f := range facts.All() {
		if !f.Complete {
			return nil
		}
		for name, hash := range f.Refs.Under("refs/remotes/") {
			if !slices.Contains(f.Confirmed, hash) {
				moves = append(moves, gitinspect.Move{Repository: f.Layout.Common, Ref: name, To: hash})
			}
		}
	}
	return store.Locked(movesLock(p), func() error {
		if _, err := loadMoves(p); !errors.Is(err, errMovesLost) {
			return err
		}
		return store.Save(movesFile(p), formatVersion, moves)
	})
}
