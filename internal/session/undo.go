package session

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
func (s *Session) Undo(ctx context.Context, request UndoRequest) (err error) {
	var a aim
	c := &change{Session: s, name: "undo"}
	if c.store, err = s.OpenCheckpoints(ctx); err != nil {
		return err
	}
	if request.Redo && len(request.Paths) > 0 {
		return ui.WithHint(errors.New("--redo takes back a whole undo, so it takes no paths"), "for single files, use --checkpoint")
	} else if request.Redo {
		c.name = "redo"
	}
	c.prepare = func() (err error) {
		if a, err = s.aimAt(ctx, c.store, request, false); err == nil {
			err = c.takeAim(a, request)
		}
		return err
	}
	c.show = func(all checkpoint.Changes) bool {
		c.showUndo(a, all, request.Redo)
		return !request.Yes && !all.Empty()
	}
	c.conflict = func(overlaps []gitmerge.Overlap) error {
		hint := "name the paths to take back only those, or restore all with `boxenv undo --checkpoint " + a.target.ID + "`"
		if request.Redo {
			hint = "`boxenv undo --checkpoint " + a.target.ID + "` restores all as it was before that undo"
		}
		return ui.WithHint(errors.New("nothing was changed, because later work overlaps it:\n"+describeOverlaps(overlaps, true)), hint)
	}
	if err = c.run(ctx, func() error { return nil }); err != nil {
		return s.unlessNothing(err)
	}
	c.reportUndo(a, request)
	for _, p := range c.parts { // A checkpoint may be of a moment at which the guard had yet to act.
		s.Warn(s.holdReturned(p.folder))
	}
	for _, p := range c.parts {
		s.Warn(p.Store.Locked(func() error { return p.Store.Prune(time.Now(), journal.InUse(s.Project.Dirs)) }))
	}
	return nil
}

// unlessNothing says that there is nothing to do, and returns any other error.
func (s *Session) unlessNothing(err error) error {
	if nothing, ok := errors.AsType[nothingError](err); ok {
		s.Warn(nothing.error)
		return nil
	}
	return err
}

func (c *change) takeAim(a aim, request UndoRequest) error {
	if request.Run != "" && !request.Redo && a.history.Undone()[a.target.ID] {
		return nothingError{ui.WithHint(errors.New(describeWork(a.target)+" is undone already"), "`boxenv undo --redo --run "+request.Run+"` brings it back")}
	}
	c.parts, c.undoes, c.revives = a.parts, nil, nil
	c.about = checkpoint.Checkpoint{Kind: checkpoint.BeforeUndo, Label: "undo of " + a.target.Label, Run: runlog.NewID(), Target: a.target.ID}
	if request.Redo {
		c.about.Kind, c.about.Label = checkpoint.BeforeRedo, "redo"
	}
	if len(request.Paths) == 0 { // A redo of single files leaves the other marks as they are.
		c.undoes, c.revives = a.history.Marks(a.target, a.alone || request.Redo && len(a.target.Only) > 0)
	}
	for _, p := range c.parts {
		p.Purpose = gitmerge.Purpose{TakeBack: true, Message: "Take back the work of " + describeWork(a.target)}
		if request.Redo {
			p.Purpose.Message = "Bring back what was taken back"
		}
	}
	return nil
}

func (c *change) showUndo(a aim, all checkpoint.Changes, redo bool) {
	switch lines := patch.Lines(all); {
	case all.Empty():
	case a.alone && !redo:
		c.list("undo takes back these changes of "+describeWork(a.target)+", and keeps later work:", lines)
		c.sayAuthors(a.target)
	case a.alone:
		c.list("redo makes these changes again, and keeps later work:", patch.Lines(all.Reversed()))
	default:
		c.list(c.name+" takes back all that has changed since "+describe(a.target)+", your own edits too:", lines)
	}
	var left []string
	for _, p := range c.parts {
		for _, path := range p.plan.Left {
			left = append(left, filepath.Join(p.prefix, path))
		}
	}
	if len(left) > 0 {
		c.Say("these are new and stay, because no checkpoint covers them: " + strings.Join(ui.Few(left), ", "))
	}
}

func (c *change) reportUndo(a aim, request UndoRequest) {
	switch {
	case c.done.Empty() && len(request.Paths) > 0:
		c.Say("nothing at those paths differs from " + describe(a.target))
	case request.Redo:
		c.Say("took back the undo")
	case c.done.Empty() && a.alone:
		c.Say("nothing is left of " + describeWork(a.target))
	case c.done.Empty():
		c.Say("the project is already as in " + describe(a.target))
		c.Hint("`boxenv undo --redo` takes back an undo, and `boxenv undo --list` shows older checkpoints")
	default:
		c.Say("took back the changes to " + patch.Summary(c.done) + "; `boxenv undo --redo` brings them back")
	}
}
