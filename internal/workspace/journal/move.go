package journal

import (
	"errors"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// CheckClosed returns an error if a writable run of the project is not finished. Such a project cannot be moved,
// because the run's baseline is valid only at the path where it was taken.
func CheckClosed(p project.Project) error {
	for _, entry := range openEntries(p.Dirs) {
		if entry.Project.ID() == p.ID() {
			return ui.WithHint(errors.New("the guard has not finished with run "+entry.Run+" in "+entry.Project.Root),
				"let it end; if it was killed, run `boxenv status` with the folder at that path")
		}
	}
	return nil
}

// Follow gives a renamed project what its runs have left: the held files, the guard's memory, the doubted refs and
// the marks in git's indexes. If it is cut short, it can be run again.
func Follow(p project.Project, m project.Move) error {
	old := m.OldProject(p.Dirs)
	newTop := m.Renames.Apply
	if old.ID() == p.ID() {
		// The items are rewritten in place, so a second attempt meets some that have their new path already.
		newTop = m.NewRoot
	}

	// The four are independent, and each protects the project, so one that fails does not keep the others back.
	heldErr := Quarantine(p).MoveFrom(Quarantine(old), newTop)
	memoryErr := moveMemories(old, p)
	doubtsErr := moveDoubts(p, m)
	marksErr := marksOf(p).MoveFrom(marksOf(old), m.Renames)
	return errors.Join(heldErr, memoryErr, doubtsErr, marksErr)
}

// moveMemories moves the guard's memory of the project, and that of each of its second folders.
//
// It goes by the state folders. memoryOf would take the old project for a second folder if its identity is not its
// root, as for a linked worktree.
func moveMemories(old, p project.Project) error {
	from := filepath.Join(old.State(), "guard-memory")
	to := filepath.Join(p.State(), "guard-memory")

	// The second folders' memories lie inside the project's, so they have to be joined before that is merged.
	var errs []error
	for _, dir := range (hostfs.Tree{}).Glob(from, "folders/*") {
		memory := guard.Memory{Dir: filepath.Join(to, "folders", filepath.Base(dir))}
		errs = append(errs, memory.MoveFrom(guard.Memory{Dir: dir}))
	}
	errs = append(errs, guard.Memory{Dir: to}.MoveFrom(guard.Memory{Dir: from}))
	return errors.Join(errs...)
}

// moveDoubts adds the tracking refs that boxes had moved to the project's own list of them.
func moveDoubts(p project.Project, m project.Move) error {
	old, err := loadMoves(m.OldProject(p.Dirs))
	if errors.Is(err, errMovesLost) {
		// Without the old list every ref was doubted, and that has to stay so.
		return loseMoves(p)
	}
	if err != nil {
		return err
	}
	if len(old) == 0 {
		return nil
	}

	return editMoves(p, func(own []gitinspect.Move) []gitinspect.Move {
		var added []gitinspect.Move
		for _, move := range old {
			move.Repository = m.Renames.Apply(move.Repository)
			if !slices.Contains(own, move) {
				added = append(added, move)
			}
		}
		// The list is in the order of time.
		return slices.Concat(added, own)
	})
}
