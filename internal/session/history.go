package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitmerge"
)

// This file finds what a diff, an undo or a redo is about.

// UndoRequest says what to take back. The zero value is all that has changed since the last run began.
type UndoRequest struct {
	Checkpoint string
	Run        string // only this run's own changes, or with Redo, the undo that took them back
	Paths      []string
	Redo, Yes  bool
}

// nothingError is an answer, and no failure.
type nothingError struct{ error }

const listHint = "`boxenv undo --list` shows the checkpoints"

var errNoCheckpoint = errors.New("no run has changed this project, so there is no checkpoint")

// OpenCheckpoints is Open, and returns the project's checkpoints.
func (s *Session) OpenCheckpoints(ctx context.Context) (checkpoint.Store, error) {
	if err := s.Open(ctx); err != nil {
		return checkpoint.Store{}, err
	}
	program, err := s.Git()
	return checkpoint.Of(s.Project, program), err
}

// History lists the checkpoints, and names each that is damaged, once. It is an error if one may have been the newest.
func (s *Session) History(checkpoints checkpoint.Store) (checkpoint.History, error) {
	history, damaged, err := checkpoints.List()
	for _, id := range damaged {
		problem := fmt.Errorf("checkpoint %s is damaged, as after a power cut, so what followed it cannot be undone alone", id)
		if id > history.Last().ID {
			problem = ui.WithHint(problem, "it is now forgotten, so `boxenv undo` goes further back; "+listHint)
			err = errors.Join(err, problem)
		} else {
			s.Say(problem.Error())
		}
		s.Warn(checkpoints.Forget(id))
	}
	return history, err
}

// aim is the checkpoint that a request is about.
type aim struct {
	history checkpoint.History
	target  *checkpoint.Checkpoint // without its body
	alone   bool                   // only what followed it is taken back
	parts   []*part
}

// aimAt works out the parts. toShow is for a diff, which goes back to the last run even if that is undone.
func (s *Session) aimAt(ctx context.Context, checkpoints checkpoint.Store, request UndoRequest, toShow bool) (a aim, err error) {
	if a.history, err = s.History(checkpoints); err != nil {
		return a, err
	}
	if a.target, err = s.findTarget(a.history, request, toShow); err != nil {
		return a, err
	}
	a.alone = request.Run != "" && !request.Redo || request.Redo && a.target.Merged && a.target.After != nil
	later, roots := a.history.From(a.target), []string{s.Project.Root}
	if a.alone || request.Redo {
		later = checkpoint.History{a.target}
	}
	for _, c := range slices.Backward(later) {
		roots = append(roots, slices.DeleteFunc(slices.Clone(c.Folders), func(root string) bool { return slices.Contains(roots, root) })...)
	}
	paths, err := s.pathsIn(roots, request.Paths)
	for i := 0; i < len(roots) && err == nil; i++ {
		p, from := s.partIn(ctx, checkpoints.Git, roots[i]), a.target
		if p.Paths = paths[roots[i]]; i > 0 {
			if from, err = s.firstIn(p, later); from == nil || len(paths) > 0 && len(p.Paths) == 0 {
				continue
			}
		} else if len(paths) > 0 && len(p.Paths) == 0 {
			p.Paths = []string{".git"} // No file lies there.
		}
		if request.Redo {
			p.Paths = from.Only
		}
		err, a.parts = p.aimAt(from, a.alone, a.target == a.history.Last()), append(a.parts, p)
	}
	return a, err
}

// firstIn returns a second folder's checkpoint before the first of later that changed it, or nil.
func (s *Session) firstIn(p *part, later checkpoint.History) (*checkpoint.Checkpoint, error) {
	own, err := s.History(p.Store)
	for _, c := range slices.Backward(own) {
		if c.Run != "" && later.Find(func(other *checkpoint.Checkpoint) bool { return other.Run == c.Run }) != nil {
			if target := s.Host.Tree.Diverted(p.folder.Root); target != "" {
				s.Say(p.folder.Root + " now leads to " + target + ", by a link that a box could have made, " +
					"so it is left out; put the folder back in its place to get its files back")
				return nil, err
			}
			if !(hostfs.Tree{}).Exists(p.folder.Root) {
				s.Say(p.folder.Root + " is gone, so it is left out; make that folder again to get its files back")
				return nil, err
			}
			return c, err
		}
	}
	return nil, err
}

func (p *part) aimAt(from *checkpoint.Checkpoint, alone, isLast bool) (err error) {
	if p.Wanted, err = p.Store.Load(from.ID); errors.Is(err, store.ErrDamaged) {
		return ui.WithHint(err, listHint+", and --checkpoint restores an older one")
	}
	switch {
	case err != nil || !alone:
	case from.After != nil:
		p.Base, err = p.Store.LoadAfter(from)
	case from.Run != "" && len(from.Folders) > 0: // It changed only a second folder.
		p.Base = p.Wanted
	case !isLast:
		err = ui.WithHint(errors.New("that run's own changes were not recorded"),
			"`--checkpoint "+from.ID+"` takes all that has changed since it began")
	}
	for _, path := range p.Paths {
		if err == nil && hostfs.WithinAny(path, p.Wanted.Uncovered()) && (hostfs.Tree{}).Exists(filepath.Join(p.folder.Root, path)) {
			err = ui.WithHint(errors.New("git ignores "+path+", and the checkpoint does not cover it"), policy.Command("checkpoint.include", policy.Literal(path))+" covers it for later runs")
		}
	}
	return err
}

// pathsIn sorts the paths that the user has typed by the innermost of roots that holds each.
func (s *Session) pathsIn(roots, typed []string) (map[string][]string, error) {
	paths := map[string][]string{}
	for _, path := range typed {
		path = s.abs(path)
		path, top := filepath.Join(s.Host.Tree.Canonical(filepath.Dir(path)), filepath.Base(path)), ""
		for _, root := range roots {
			if hostfs.Within(path, root) && len(root) > len(top) {
				top = root
			}
		}
		if top == "" {
			return nil, fmt.Errorf("%s is outside the project", path)
		}
		relative, _ := filepath.Rel(top, path)
		paths[top] = append(paths[top], relative)
	}
	return paths, nil
}

func (s *Session) findTarget(history checkpoint.History, request UndoRequest, toShow bool) (target *checkpoint.Checkpoint, _ error) {
	withID := func(id string) *checkpoint.Checkpoint {
		return history.Find(func(c *checkpoint.Checkpoint) bool { return c.ID == id })
	}
	lastWork, last := history.Find((*checkpoint.Checkpoint).IsWork), history.Last()
	switch {
	case request.Run != "" && request.Redo:
		work, err := s.findRun(history, request.Run)
		if err != nil {
			return nil, err
		}
		if target = history.UndoOf(work); target == nil {
			return nil, nothingError{errors.New("no undo has taken back " + describeWork(work))}
		}
	case request.Run != "":
		return s.findRun(history, request.Run)
	case request.Checkpoint != "":
		if target = withID(request.Checkpoint); target == nil {
			return nil, ui.WithHint(errors.New("there is no checkpoint "+request.Checkpoint), "`boxenv undo --list` shows them")
		}
	case request.Redo:
		if target = history.ToRedo(); target == nil && last.Kind == checkpoint.BeforeRedo {
			return nil, nothingError{errors.New("every undo is taken back already")}
		} else if target == nil {
			return nil, errors.New("there is no undo to take back")
		}
	case lastWork == nil:
		return nil, errNoCheckpoint
	default:
		if target = history.ToUndo(); target == nil && last.Kind == checkpoint.BeforeUndo && !last.Merged {
			target = withID(last.Target) // There may be new edits to take back.
		}
		if target == nil && !toShow {
			return nil, nothingError{ui.WithHint(errors.New("every run is undone already"), listHint)}
		} else if target == nil {
			target = lastWork
		}
	}
	return target, nil
}

// findRun takes part of a run's ID in the log, or a checkpoint's ID.
func (s *Session) findRun(history checkpoint.History, id string) (*checkpoint.Checkpoint, error) {
	const hint = "`boxenv log` shows the runs"
	if c := history.Find(func(c *checkpoint.Checkpoint) bool { return c.IsWork() && (c.ID == id || c.Run == id) }); c != nil {
		return c, nil
	}
	log := runlog.In(s.Project.State())
	run, err := runlog.Match(runlog.Runs(log), id)
	if err != nil {
		return nil, ui.WithHint(err, hint)
	}
	if run == "" {
		return nil, ui.WithHint(errors.New("there is no run "+id), hint)
	}
	start, changed := runlog.Outline(log, run)
	switch c := history.WorkFrom(start.Checkpoint); {
	case c != nil:
		return c, nil
	case start.Root() != s.Project.Root && start.Draft == "" && changed:
		return nil, ui.WithHint(errors.New("run "+run+" was in "+start.Root()), "go there first")
	case start.Draft != "":
		return nil, ui.WithHint(errors.New("run "+run+" worked in draft "+start.Draft+", which was not applied"),
			"`boxenv draft diff "+start.Draft+"` shows a draft")
	case changed:
		return nil, ui.WithHint(errors.New("the checkpoint of run "+run+" is no longer kept"), listHint)
	}
	return nil, nothingError{errors.New("run " + run + " changed nothing")}
}

// markLog notes in each run's log that a change has taken it back, or brought it back.
func (c *change) markLog() {
	if len(c.undoes)+len(c.revives) == 0 {
		return
	}
	history, _, _ := c.store.List() // The checkpoints say what is undone; the log only shows it.
	log := runlog.In(c.Project.State())
	for _, id := range runlog.Runs(log) {
		start, _ := runlog.Outline(log, id)
		switch work := history.WorkFrom(start.Checkpoint); {
		case work == nil:
		case slices.Contains(c.undoes, work.ID):
			c.Warn(runlog.Append(log, id, runlog.Undone))
		case slices.Contains(c.revives, work.ID):
			c.Warn(runlog.Append(log, id, runlog.Redone))
		}
	}
}

// sayAuthors tells whose changes a run's are.
func (s *Session) sayAuthors(c *checkpoint.Checkpoint) {
	switch {
	case c.Kind != checkpoint.BeforeRun:
	case len(c.Shared) > 0:
		s.Say("it is unknown who made which of these changes:", c.Shared...)
	default:
		s.Say("if you edited files while it ran, those edits count as the run's")
	}
}

func describe(c *checkpoint.Checkpoint) string {
	return "the checkpoint before " + c.Label + " (" + c.Time.Format("Jan 2 15:04") + ")"
}

func describeWork(c *checkpoint.Checkpoint) string {
	return strings.TrimSpace("run "+c.Run) + " (" + c.Label + ", " + c.Time.Format("Jan 2 15:04") + ")"
}

func describeOverlaps(overlaps []gitmerge.Overlap, withLines bool) string {
	var lines []string
	for _, overlap := range overlaps {
		if lines = append(lines, overlap.Name); withLines && overlap.Lines != "" {
			lines[len(lines)-1] += map[bool]string{true: ", lines ", false: ", line "}[strings.ContainsAny(overlap.Lines, ",-")] + overlap.Lines
		}
	}
	if len(lines) > 20 {
		lines = append(lines[:20], fmt.Sprint("and ", len(lines)-20, " more"))
	}
	return strings.Join(lines, "\n")
}
