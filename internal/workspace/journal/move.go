package journal

import (
	"errors"
	"slices"

	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitinspect"
)

// CheckClosed returns an error if a writable run of the project is not finished. Its baseline holds only at the path that it had.
func CheckClosed(p project.Project) error {
	for _, r := range others(p.Dirs) {
		if r.Project.ID() == p.ID() {
			return ui.WithHint(errors.New("the guard has not finished with run "+r.Run+" in "+r.Project.Root),
				"let it end; if it was killed, run `boxenv status` with the folder at that path")
		}
	}
	return nil
}

// Follow gives a renamed project the held files, doubts and marks that it had. It can be run again.
func Follow(p project.Project, m project.Move) error {
	before := m.Before(p.Dirs)
	rename := m.Renames.Apply
	if before.ID() == p.ID() {
		rename = m.Root
	}
	marks := (&Entry{record: record{Project: p}}).marks()
	// The four are independent, and each protects the project, so one that fails does not keep the others back.
	heldErr := Quarantine(p).MoveFrom(Quarantine(before), rename)
	memoryErr := memoryOf(p).MoveFrom(memoryOf(before))
	doubtsErr := moveDoubts(p, m)
	marksErr := marks.MoveFrom((&Entry{record: record{Project: before}}).marks(), m.Renames)
	return errors.Join(heldErr, memoryErr, doubtsErr, marksErr)
}

func moveDoubts(p project.Project, m project.Move) error {
	old, err := loadMoves(m.Before(p.Dirs))
	if errors.Is(err, errMovesLost) {
		return loseMoves(p)
	} else if err != nil || len(old) == 0 {
		return err
	}
	for i := range old {
		old[i].Repository = m.Renames.Apply(old[i].Repository)
	}
	return editMoves(p, func(own []gitinspect.Move) []gitinspect.Move {
		if old = slices.DeleteFunc(old, func(move gitinspect.Move) bool { return slices.Contains(own, move) }); len(old) == 0 {
			return own
		}
		return slices.Concat(old, own) // The older come first.
	})
}
