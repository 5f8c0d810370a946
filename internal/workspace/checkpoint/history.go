package checkpoint

import (
	"context"
	"slices"

	"boxenv/internal/workspace/git/gitfacts"
)

// History is a work tree's checkpoints, newest first and without their bodies. Each stands for what followed it:
// a run, an apply, an undo or a redo.
type History []*Checkpoint

// IsWork reports the checkpoint of a run or an apply.
func (c *Checkpoint) IsWork() bool { return c.Kind == BeforeRun || c.Kind == BeforeApply }

// Undone returns the IDs of what is taken back at present.
func (h History) Undone() map[string]bool {
	undone := map[string]bool{}
	for _, c := range slices.Backward(h) {
		for _, id := range c.Undoes {
			undone[id] = true
		}
		for _, id := range c.Revives {
			delete(undone, id)
		}
	}
	return undone
}

// Find returns the newest checkpoint that passes a test, or nil.
func (h History) Find(test func(*Checkpoint) bool) *Checkpoint {
	if at := slices.IndexFunc(h, test); at >= 0 {
		return h[at]
	}
	return nil
}

// ToUndo returns the last run or apply that is not taken back, or nil.
func (h History) ToUndo() *Checkpoint {
	undone := h.Undone()
	return h.Find(func(c *Checkpoint) bool { return c.IsWork() && !undone[c.ID] })
}

// ToRedo returns the last undo that is not taken back, or nil.
func (h History) ToRedo() *Checkpoint {
	undone := h.Undone()
	return h.Find(func(c *Checkpoint) bool { return c.Kind == BeforeUndo && !undone[c.ID] })
}

// WorkFrom returns the run that began with the checkpoint id, or the last apply of the draft that did, or nil.
func (h History) WorkFrom(id string) *Checkpoint {
	return h.Find(func(c *Checkpoint) bool { return c.IsWork() && id != "" && (c.ID == id || c.Target == id) })
}

// UndoOf returns the undo by which work is taken back at present, or nil.
func (h History) UndoOf(work *Checkpoint) *Checkpoint {
	undone := h.Undone()
	return h.Find(func(c *Checkpoint) bool {
		return c.Kind == BeforeUndo && !undone[c.ID] && undone[work.ID] && slices.Contains(c.Undoes, work.ID)
	})
}

// Last returns the newest that is not a step of another, or an empty one.
func (h History) Last() *Checkpoint {
	if last := h.Find(func(c *Checkpoint) bool { return c.Kind != duringUndo }); last != nil {
		return last
	}
	return &Checkpoint{}
}

// From returns target and all that is newer.
func (h History) From(target *Checkpoint) History {
	return slices.DeleteFunc(slices.Clone(h), func(c *Checkpoint) bool { return c.ID < target.ID })
}

// Marks returns what a change takes back, and what it brings back. It restores target, or if alone is set, takes back
// only what followed that one.
func (h History) Marks(target *Checkpoint, alone bool) (undoes, revives []string) {
	if target.Kind == BeforeUndo || alone {
		undoes = []string{target.ID}
	}
	now, then := h.Undone(), h[len(h.From(target)):].Undone()
	for _, c := range h {
		wanted := then[c.ID] || c.ID >= target.ID
		if alone {
			wanted = now[c.ID] && !slices.Contains(target.Undoes, c.ID)
		}
		if c.IsWork() && wanted && !now[c.ID] {
			undoes = append(undoes, c.ID)
		} else if c.IsWork() && !wanted && now[c.ID] && c != target {
			revives = append(revives, c.ID)
		}
	}
	return undoes, revives
}

// Record stores the work tree as the end of what followed before, and returns it. It trusts git only about what is ignored.
// It does not wait for the disk, since the tree itself still has it all.
func (s Store) Record(ctx context.Context, facts gitfacts.Facts, before *Checkpoint, shared []string) (*Checkpoint, error) {
	blobs := &blobs{store: s, format: before.Format}
	after, err := s.rescan(ctx, facts, before, s.scannerSince(facts, before, blobs))
	if err != nil || after.Since(before).Empty() {
		return after, err
	}
	if err := s.saveBody(after, blobs); err != nil {
		return nil, err
	}
	head, err := s.loadHead(before.ID)
	if err != nil {
		return nil, err
	}
	before.Added += blobs.bytes
	head.After, head.Shared, head.Added = after.head(), shared, before.Added
	return after, s.saveHead(head)
}

// LoadAfter returns the whole of c.After.
func (s Store) LoadAfter(c *Checkpoint) (*Checkpoint, error) {
	after := c.After.head()
	return after, s.loadBody(after)
}
