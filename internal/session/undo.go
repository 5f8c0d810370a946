package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// UndoRequest says what to restore. The zero value is the whole project, as before the last run that changed it.
type UndoRequest struct {
	Checkpoint string
	Paths      []string
	Redo, Yes  bool
}

const tryAgain = "fix that, and run the same command again"

var (
	errActive       = ui.WithHint(errors.New("a run is still writing to this project"), "end it first")
	errNoCheckpoint = errors.New("no run has changed this project, so there is no checkpoint")
)

// OpenCheckpoints is Open, and returns the project's checkpoints.
func (s *Session) OpenCheckpoints(ctx context.Context) (checkpoint.Store, error) {
	if err := s.Open(ctx); err != nil {
		return checkpoint.Store{}, err
	}
	program, err := s.Git()
	return checkpoint.Of(s.Project, program), err
}

// prepareUndo finds what a request would restore.
func (s *Session) prepareUndo(ctx context.Context, request UndoRequest) (u checkpoint.Undo, err error) {
	if u.Store, err = s.OpenCheckpoints(ctx); err != nil {
		return u, err
	}
	u.Inspect = func() git.Facts {
		s.Project.Git, _ = git.Open(s.Project.Root) // Repairing may have brought the repository back.
		return s.Inspect(ctx, u.Store.Git, git.Offline, nil)
	}
	for _, path := range request.Paths {
		path = s.abs(path)
		relative, _ := filepath.Rel(s.Project.Root, filepath.Join(s.Host.Tree.Canonical(filepath.Dir(path)), filepath.Base(path)))
		if u.Paths = append(u.Paths, relative); !filepath.IsLocal(relative) {
			return u, fmt.Errorf("%s is outside the project", path)
		}
	}
	none := errNoCheckpoint
	switch {
	case request.Redo:
		none = errors.New("there is no undo to take back")
		u.Target, err = u.Store.Latest(checkpoint.BeforeUndo)
	case request.Checkpoint == "":
		u.Target, err = u.Store.Latest(checkpoint.BeforeRun, checkpoint.BeforeApply)
	default:
		if u.Target, err = u.Store.Load(request.Checkpoint); errors.Is(err, fs.ErrNotExist) {
			err = ui.WithHint(errors.New("there is no checkpoint "+request.Checkpoint), "`boxenv undo --list` shows them")
		}
	}
	if err == nil && u.Target == nil {
		err = none
	}
	return u, err
}

// Undo restores a checkpoint, after showing what that takes back.
func (s *Session) Undo(ctx context.Context, request UndoRequest) error {
	u, err := s.prepareUndo(ctx, request)
	if err != nil {
		return err
	}
	if journal.Active(s.Project) {
		return errActive
	}
	if err := s.confirmUndo(ctx, u, request.Yes); err != nil {
		return err
	}
	return u.Store.Locked(func() error {
		if journal.Active(s.Project) {
			return errActive
		}
		return s.restore(ctx, u, request.Redo)
	})
}

func (s *Session) confirmUndo(ctx context.Context, u checkpoint.Undo, yes bool) error {
	for _, path := range u.Paths {
		if slices.ContainsFunc(u.Target.Uncovered(), func(uncovered string) bool { return hostfs.Within(path, uncovered) }) {
			return ui.WithHint(errors.New("git ignores "+path+", and the checkpoint does not cover it"),
				"checkpoint.include covers it for later runs")
		}
	}
	if yes {
		return nil
	}
	pending, err := u.Pending(ctx)
	if err != nil || pending.Empty() {
		return err
	}
	s.Say("undo takes back all that has changed since "+describe(u.Target)+", your own edits too:", patch.Lines(pending)...)
	return s.Confirm("undo?", false)
}

func (s *Session) restore(ctx context.Context, u checkpoint.Undo, redo bool) error {
	objects, lfsErr := u.Store.RepairLFS(u.Target)
	if objects > 0 {
		s.Say("put back " + text.Count(objects, "object") + " of Git LFS")
	}
	reverted, lost, err := u.Run(ctx)
	switch err = errors.Join(err, lfsErr); {
	case err != nil:
		return ui.WithHint(fmt.Errorf("undo is not finished: %w", err), tryAgain)
	case reverted.Empty() && objects > 0:
	case reverted.Empty() && len(u.Paths) > 0:
		s.Say("nothing at those paths differs from " + describe(u.Target))
	case reverted.Empty():
		s.Say("the project is already as in " + describe(u.Target))
		s.Hint("`boxenv undo --redo` takes back an undo, and `boxenv undo --list` shows older checkpoints")
	case redo:
		s.Say("took back the undo")
	default:
		s.Say("took back the changes to " + patch.Summary(reverted) + "; `boxenv undo --redo` brings them back")
	}
	if len(lost) > 0 {
		return errors.New("the remote no longer has the commits of " + strings.Join(ui.Few(lost), ", "))
	}
	return nil
}

// Diff shows how the project differs from what Undo would restore. With list, it passes that only the names.
func (s *Session) Diff(ctx context.Context, request UndoRequest, list func(patch.Listing) error) error {
	u, err := s.prepareUndo(ctx, request) // Not locked: a pager must not hold up the next launch.
	switch {
	case errors.Is(err, errNoCheckpoint) && list != nil:
		return list(patch.List(checkpoint.Changes{}))
	case errors.Is(err, errNoCheckpoint):
		s.Say(err.Error())
		return nil
	case err != nil:
		return err
	}
	active := journal.Active(s.Project)
	if active { // `git status` could run a filter that the box has planted a moment ago.
		u.Inspect = func() git.Facts { return u.Store.Git.Repo(s.Project.Layout()).Glance(ctx) }
	}
	changes, err := u.Pending(ctx)
	if err != nil {
		return err
	}
	if active {
		changes.Repos = nil
		s.Say("a run is under way, so this shows files only, and no commits")
	}
	switch {
	case list != nil:
		return list(patch.List(changes))
	case changes.Empty():
		s.Say("nothing differs from " + describe(u.Target))
		return nil
	}
	s.Say(patch.Summary(changes) + " changed since " + describe(u.Target))
	s.printer().Changes(ctx, changes, u.Store.Git.Repo, func(c checkpoint.Change) (before, after patch.Side) {
		return patch.Stored(ctx, u.Store, u.Target, c.Old), patch.OnDisk(s.Project.Root, c.Path)
	})
	return nil
}

func (s *Session) printer() patch.Printer {
	values, err := s.Vault().Load()
	if err != nil {
		s.Say("the files' content is not shown, because your keys could not be masked in it: " + err.Error())
		return patch.Printer{UI: s.UI}
	}
	return patch.Printer{UI: s.UI, Mask: patch.Masking(values)}
}

func describe(c *checkpoint.Checkpoint) string {
	return "the checkpoint before " + c.Label + " (" + c.Time.Format("Jan 2 15:04") + ")"
}
