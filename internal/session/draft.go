package session

import (
	"context"
	"errors"
	"fmt"

	"boxenv/internal/plan"
	"boxenv/internal/session/survey"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
)

// NewDraft stands for a draft that has no name yet.
const NewDraft = "new"

// runDraft is the draft that a run works in. It is locked until it is closed.
type runDraft struct {
	*draft.Draft

	checkpoints checkpoint.Store
	// isNew says that this run has made the draft.
	isNew bool
}

// openDraft locks the draft with a name, and makes it if there is none yet. Without a name, it makes a numbered one.
func (s *Session) openDraft(ctx context.Context, name string, trees survey.Trees, maker wall.Wall) (*runDraft, error) {
	if trees.Git.Path == "" {
		return nil, trees.Project.Facts.Err // This error says why the host has no git.
	}
	if name == NewDraft {
		name = ""
	}

	// A draft that does not exist yet is returned too, locked, with ErrNotFound.
	locked, err := draft.Open(s.Project, name)
	d := &runDraft{
		Draft:       locked,
		checkpoints: checkpoint.Of(s.Project, trees.Git),
		isNew:       errors.Is(err, draft.ErrNotFound),
	}
	if err != nil && !d.isNew {
		if locked != nil {
			locked.Close()
		}
		return nil, err
	}

	if err := s.prepareDraft(ctx, d, trees.Project, maker); err != nil {
		d.discardIfNew()
		d.Close()
		return nil, err
	}
	return d, nil
}

// prepareDraft readies a locked draft for a box to write.
func (s *Session) prepareDraft(ctx context.Context, d *runDraft, own *survey.Tree, maker wall.Wall) error {
	if d.isNew {
		canLayer := func(tree, upper, work string) bool {
			return maker.CanLayer([]plan.Mount{{Source: tree, Upper: upper, Work: work}})
		}
		return d.Create(ctx, d.checkpoints, own.Facts, own.Coverage, canLayer)
	}

	if err := s.FetchDraft(ctx, d.Draft); err != nil {
		return err
	}
	return d.Enter()
}

// discardIfNew deletes a draft that was made for a run that cannot start. d may be nil.
func (d *runDraft) discardIfNew() {
	if d != nil && d.isNew {
		_ = d.Discard(d.checkpoints) // It is empty, and the run's own error matters more.
	}
}

// noteHidden stores which paths a plan hides. A draft that is a copy of the project has those files too, and must go on
// hiding them even after the host's are gone. d may be nil.
func (d *runDraft) noteHidden(p plan.Plan) error {
	if d == nil {
		return nil
	}

	var hidden []string
	for _, mount := range p.Mounts {
		if mount.Access() == plan.Hidden {
			hidden = append(hidden, mount.Path)
		}
	}
	if err := d.NoteHidden(hidden); err != nil {
		return fmt.Errorf("cannot note which of the draft's files are hidden: %w", err)
	}
	return nil
}
