package history

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"boxenv/internal/base/ui"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// Undo takes back a run or an undo, after showing what that changes.
func (h History) Undo(ctx context.Context, request UndoRequest) error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}
	if request.Redo && len(request.Paths) > 0 {
		err := errors.New("--redo takes back a whole undo, so it takes no paths")
		return ui.WithHint(err, "for single files, use --checkpoint")
	}

	u := &undo{History: h, checkpoints: checkpoints, request: request}
	c := &change{history: h, checkpoints: checkpoints, operation: u, name: u.name()}
	if err := c.run(ctx); err != nil {
		return h.sayIfNothing(err)
	}
	u.report(c.changes)

	// The checkpoint may be of a moment at which a box had written a guarded file and the guard had yet to take it.
	for _, p := range u.selected.parts {
		h.Session.Warn(h.Guard.HoldReturned(p.folder))
	}
	for _, p := range u.selected.parts {
		h.Session.Warn(h.prune(p.Store))
	}
	return nil
}

// prune drops the checkpoints that are no longer to be kept, apart from those of runs under way.
func (h History) prune(checkpoints checkpoint.Store) error {
	return checkpoints.Locked(func() error {
		return checkpoints.Prune(time.Now(), journal.InUse(h.Project.Dirs))
	})
}

// undo is the operation of an undo or a redo.
type undo struct {
	History

	checkpoints checkpoint.Store
	request     UndoRequest
	// selected is what the request came to in the latest attempt.
	selected selection
}

func (u *undo) name() string {
	if u.request.Redo {
		return "redo"
	}
	return "undo"
}

func (u *undo) prepare(ctx context.Context) (task, error) {
	selected, err := u.selectWork(ctx, u.checkpoints, u.request, toChange)
	if err != nil {
		return task{}, err
	}
	u.selected = selected
	target := selected.target

	undoesOneRun := u.request.Run != "" && !u.request.Redo
	if undoesOneRun && selected.all.Undone()[target.ID] {
		err := errors.New(describeWork(target) + " is undone already")
		return task{}, nothingError{ui.WithHint(err, "`boxenv undo --redo --run "+u.request.Run+"` brings it back")}
	}

	about := checkpoint.Checkpoint{
		Kind:   checkpoint.BeforeUndo,
		Label:  "undo of " + target.Label,
		Run:    runlog.NewID(),
		Target: target.ID,
	}
	purpose := gitmerge.Purpose{TakeBack: true, Message: "Take back the work of " + describeWork(target)}
	if u.request.Redo {
		about.Kind = checkpoint.BeforeRedo
		about.Label = "redo"
		purpose.Message = "Bring back what was taken back"
	}
	for _, p := range selected.parts {
		p.Purpose = purpose
	}

	prepared := task{parts: selected.parts, about: about}
	// Restoring single files does not make a run count as undone, and the redo of that leaves other marks as they are.
	if len(u.request.Paths) == 0 {
		redoesSingleFiles := u.request.Redo && len(target.Only) > 0
		prepared.undoes, prepared.revives = selected.all.Marks(target, selected.alone || redoesSingleFiles)
	}
	return prepared, nil
}

func (u *undo) show(changes checkpoint.Changes) (ask bool) {
	if !changes.Empty() {
		u.listChanges(changes)
	}

	var staying []string
	for _, p := range u.selected.parts {
		for _, path := range p.plan.Left {
			staying = append(staying, filepath.Join(p.prefix, path))
		}
	}
	if len(staying) > 0 {
		u.Say("these are new and stay, because no checkpoint covers them: " + strings.Join(ui.Few(staying), ", "))
	}

	return !u.request.Yes && !changes.Empty()
}

func (u *undo) listChanges(changes checkpoint.Changes) {
	target := u.selected.target
	switch {
	case !u.selected.alone:
		title := u.name() + " takes back all that has changed since " + describe(target) + ", your own edits too:"
		u.sayAll(title, patch.Lines(changes))
	case u.request.Redo:
		u.sayAll("redo makes these changes again, and keeps later work:", patch.Lines(changes.Reversed()))
	default:
		title := "undo takes back these changes of " + describeWork(target) + ", and keeps later work:"
		u.sayAll(title, patch.Lines(changes))
		u.sayAuthors(target)
	}
}

func (u *undo) conflict(overlaps []gitmerge.Overlap) error {
	var lines []string
	for _, overlap := range overlaps {
		lines = append(lines, describeOverlap(overlap))
	}
	err := errors.New("nothing was changed, because later work overlaps it:\n" + listOverlaps(lines))

	restoreAll := "`boxenv undo --checkpoint " + u.selected.target.ID + "`"
	if u.request.Redo {
		return ui.WithHint(err, restoreAll+" restores all as it was before that undo")
	}
	return ui.WithHint(err, "name the paths to take back only those, or restore all with "+restoreAll)
}

// describeOverlap names a file or a ref, and the lines that overlap if those are known.
func describeOverlap(overlap gitmerge.Overlap) string {
	switch {
	case overlap.Lines == "":
		return overlap.Name
	case strings.ContainsAny(overlap.Lines, ",-"):
		return overlap.Name + ", lines " + overlap.Lines
	default:
		return overlap.Name + ", line " + overlap.Lines
	}
}

// beforeWrite and afterAttempt have nothing to do, because an undo writes without a journal.
func (*undo) beforeWrite(context.Context) error  { return nil }
func (*undo) afterAttempt(context.Context) error { return nil }

// report says what the finished undo has done.
func (u *undo) report(changes checkpoint.Changes) {
	target := u.selected.target
	switch {
	case changes.Empty() && len(u.request.Paths) > 0:
		u.Say("nothing at those paths differs from " + describe(target))
	case u.request.Redo:
		u.Say("took back the undo")
	case changes.Empty() && u.selected.alone:
		u.Say("nothing is left of " + describeWork(target))
	case changes.Empty():
		u.Say("the project is already as in " + describe(target))
		u.Hint("`boxenv undo --redo` takes back an undo, and `boxenv undo --list` shows older checkpoints")
	default:
		u.Say("took back the changes to " + patch.Summary(changes) + "; `boxenv undo --redo` brings them back")
	}
}
