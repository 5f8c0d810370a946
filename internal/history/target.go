package history

import (
	"errors"

	"boxenv/internal/base/ui"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
)

// This file finds the checkpoint that a diff, an undo or a redo is about, which is called its target.

// UndoRequest says what to take back. The zero value is all that has changed since the last run began.
type UndoRequest struct {
	// Checkpoint is the ID of the checkpoint to go back to.
	Checkpoint string
	// Run limits the request to one run's own changes. With Redo, it names the undo that took those back.
	Run string
	// Paths limits the request to these files and folders, as the user has typed them.
	Paths []string
	// Redo takes back an undo.
	Redo bool
	// Yes skips the question before files are changed.
	Yes bool
}

// nothingError says why a request has nothing to do. That is an answer, so the command shows it and succeeds.
type nothingError struct{ reason error }

func (e nothingError) Error() string { return e.reason.Error() }

var errNoCheckpoint = errors.New("no run has changed this project, so there is no checkpoint")

// sayIfNothing shows a nothingError and returns nil for it. It returns any other error as it is.
func (h History) sayIfNothing(err error) error {
	nothing, ok := errors.AsType[nothingError](err)
	if !ok {
		return err
	}
	h.Session.Warn(nothing.reason)
	return nil
}

// intent says what a target is wanted for.
type intent int

const (
	// toChange is for an undo or a redo.
	toChange intent = iota
	// toShow is for a diff, which still compares with the last run when every run is undone.
	toShow
)

// findTarget returns the checkpoint that a request is about, without its list of files.
func (h History) findTarget(all checkpoint.History, request UndoRequest, use intent) (*checkpoint.Checkpoint, error) {
	switch {
	case request.Run != "" && request.Redo:
		return h.findUndoOfRun(all, request.Run)
	case request.Run != "":
		return h.findRun(all, request.Run)
	case request.Checkpoint != "":
		return findNamed(all, request.Checkpoint)
	case request.Redo:
		return findLastUndo(all)
	default:
		return findLastWork(all, use)
	}
}

// withID returns the checkpoint that has an ID, or nil.
func withID(all checkpoint.History, id string) *checkpoint.Checkpoint {
	return all.Find(func(c *checkpoint.Checkpoint) bool { return c.ID == id })
}

func findNamed(all checkpoint.History, id string) (*checkpoint.Checkpoint, error) {
	target := withID(all, id)
	if target == nil {
		return nil, ui.WithHint(errors.New("there is no checkpoint "+id), "`boxenv undo --list` shows them")
	}
	return target, nil
}

// findLastUndo returns the checkpoint before the last undo that is not taken back.
func findLastUndo(all checkpoint.History) (*checkpoint.Checkpoint, error) {
	if target := all.ToRedo(); target != nil {
		return target, nil
	}
	if all.Last().Kind == checkpoint.BeforeRedo {
		return nil, nothingError{errors.New("every undo is taken back already")}
	}
	return nil, errors.New("there is no undo to take back")
}

// findLastWork returns the checkpoint before the last run or apply that is not taken back.
func findLastWork(all checkpoint.History, use intent) (*checkpoint.Checkpoint, error) {
	lastWork := all.Find((*checkpoint.Checkpoint).IsWork)
	if lastWork == nil {
		return nil, errNoCheckpoint
	}
	if target := all.ToUndo(); target != nil {
		return target, nil
	}

	// Every run is undone, but the user may have edited files since the last undo. Restoring the same checkpoint
	// again takes those edits back.
	last := all.Last()
	if last.Kind == checkpoint.BeforeUndo && !last.Merged {
		if target := withID(all, last.Target); target != nil {
			return target, nil
		}
	}

	if use == toShow {
		return lastWork, nil
	}
	return nil, nothingError{ui.WithHint(errors.New("every run is undone already"), listHint)}
}

// findUndoOfRun returns the checkpoint before the undo by which a run is taken back at present.
func (h History) findUndoOfRun(all checkpoint.History, typed string) (*checkpoint.Checkpoint, error) {
	work, err := h.findRun(all, typed)
	if err != nil {
		return nil, err
	}
	undo := all.UndoOf(work)
	if undo == nil {
		return nil, nothingError{errors.New("no undo has taken back " + describeWork(work))}
	}
	return undo, nil
}

// findRun returns the checkpoint before a run. The user may have typed that checkpoint's ID, the run's ID, or a part
// of the run's ID.
func (h History) findRun(all checkpoint.History, typed string) (*checkpoint.Checkpoint, error) {
	const logHint = "`boxenv log` shows the runs"

	for _, c := range all {
		if c.IsWork() && (c.ID == typed || c.Run == typed) {
			return c, nil
		}
	}

	log := runlog.In(h.Project.State())
	run, err := runlog.Match(runlog.Runs(log), typed)
	if err != nil {
		return nil, ui.WithHint(err, logHint)
	}
	if run == "" {
		return nil, ui.WithHint(errors.New("there is no run "+typed), logHint)
	}

	start, changed := runlog.Outline(log, run)
	if c := all.WorkFrom(start.Checkpoint); c != nil {
		return c, nil
	}
	return nil, h.whyNoCheckpoint(run, start, changed)
}

// whyNoCheckpoint explains a run that is in the log and has no checkpoint in this work tree. start is the run's first
// event, and changed says that it may have changed something.
func (h History) whyNoCheckpoint(run string, start runlog.Event, changed bool) error {
	switch {
	case start.Draft != "":
		err := errors.New("run " + run + " worked in draft " + start.Draft + ", which was not applied")
		return ui.WithHint(err, "`boxenv draft diff "+start.Draft+"` shows a draft")
	case !changed:
		return nothingError{errors.New("run " + run + " changed nothing")}
	case start.Root() != h.Project.Root:
		return ui.WithHint(errors.New("run "+run+" was in "+start.Root()), "go there first")
	default:
		return ui.WithHint(errors.New("the checkpoint of run "+run+" is no longer kept"), listHint)
	}
}
