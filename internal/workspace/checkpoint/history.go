package checkpoint

import "slices"

// History is a work tree's checkpoints, newest first and without their bodies. Each stands for what followed it: a run,
// an apply, an undo or a redo. Runs and applies are called work.
type History []*Checkpoint

// IsWork reports the checkpoint of a run or an apply.
func (c *Checkpoint) IsWork() bool { return c.Kind == BeforeRun || c.Kind == BeforeApply }

// Undone returns the IDs of the work, and of the undos, that are taken back at present.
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
	for _, c := range h {
		if test(c) {
			return c
		}
	}
	return nil
}

// ToUndo returns the last work that is not taken back, or nil.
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
	if id == "" {
		return nil
	}
	return h.Find(func(c *Checkpoint) bool { return c.IsWork() && (c.ID == id || c.Target == id) })
}

// UndoOf returns the undo by which work is taken back at present, or nil.
func (h History) UndoOf(work *Checkpoint) *Checkpoint {
	undone := h.Undone()
	if !undone[work.ID] {
		return nil
	}
	return h.Find(func(c *Checkpoint) bool {
		return c.Kind == BeforeUndo && !undone[c.ID] && slices.Contains(c.Undoes, work.ID)
	})
}

// Last returns the checkpoint before the last run or job, or an empty one. A job that was cut short and run again
// counts from its first attempt.
func (h History) Last() *Checkpoint {
	last := h.Find(func(c *Checkpoint) bool { return c.Kind != beforeResuming })
	if last == nil {
		return &Checkpoint{}
	}
	return last
}

// From returns target and all that is newer.
func (h History) From(target *Checkpoint) History {
	return slices.DeleteFunc(slices.Clone(h), func(c *Checkpoint) bool { return c.ID < target.ID })
}

// Marks returns the IDs of what a job takes back and of what it brings back, for Store.Finish to record. The job
// restores target. With alone, it instead takes back only the work or the undo that followed target.
func (h History) Marks(target *Checkpoint, alone bool) (undoes, revives []string) {
	if alone || target.Kind == BeforeUndo {
		undoes = []string{target.ID}
	}

	older := h[len(h.From(target)):]
	undoneAtTarget := older.Undone()
	undoneNow := h.Undone()

	for _, c := range h {
		if !c.IsWork() {
			continue
		}

		var undoneAfterJob bool
		if alone {
			// All stays as it is, except that what target itself took back returns.
			undoneAfterJob = undoneNow[c.ID] && !slices.Contains(target.Undoes, c.ID)
		} else {
			// All is as it was at target, when the later work had not been done.
			undoneAfterJob = undoneAtTarget[c.ID] || c.ID >= target.ID
		}

		if undoneAfterJob && !undoneNow[c.ID] {
			undoes = append(undoes, c.ID)
		}
		if !undoneAfterJob && undoneNow[c.ID] && c != target {
			revives = append(revives, c.ID)
		}
	}
	return undoes, revives
}
