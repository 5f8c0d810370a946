package history

import (
	"errors"
	"fmt"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
)

const listHint = "`boxenv undo --list` shows the checkpoints"

// ListCheckpoints prints a line for each of the project's checkpoints, newest first.
func (h History) ListCheckpoints() error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}

	// The checkpoints that can be read are listed even if another is damaged.
	all, err := h.readCheckpoints(checkpoints)
	undone := all.Undone()
	for _, c := range all {
		line := c.ID + "  " + c.Time.Format("Jan _2 15:04") + "  "
		if undone[c.ID] && c.IsWork() {
			line += "undone: "
		}
		line += "before " + c.Label
		if c.Unfinished {
			line += " (not finished)"
		}
		h.Print(line)
	}
	return err
}

// readCheckpoints returns the checkpoints that can be read. It names each damaged one and then forgets it, so the
// user hears of it once. If a damaged one may have been the newest, that is an error as well, because an undo would
// otherwise go further back than the user expects.
func (h History) readCheckpoints(checkpoints checkpoint.Store) (checkpoint.History, error) {
	all, damaged, failures := checkpoints.List()
	for _, id := range damaged {
		problem := fmt.Errorf(
			"checkpoint %s is damaged, as after a power cut, so what followed it cannot be undone alone", id)
		if id > all.Last().ID { // IDs sort by time.
			problem = ui.WithHint(problem, "it is now forgotten, so `boxenv undo` goes further back; "+listHint)
			failures = errors.Join(failures, problem)
		} else {
			h.Say(problem.Error())
		}
		h.Session.Warn(checkpoints.Forget(id))
	}
	return all, failures
}

// sayAuthors warns that the changes which followed a run's checkpoint may not all be the run's.
func (h History) sayAuthors(c *checkpoint.Checkpoint) {
	if c.Kind != checkpoint.BeforeRun {
		return
	}
	if len(c.Shared) > 0 {
		h.Say("it is unknown who made which of these changes:", c.Shared...)
		return
	}
	h.Say("if you edited files while it ran, those edits count as the run's")
}

// describe names a checkpoint in a sentence.
func describe(c *checkpoint.Checkpoint) string {
	return "the checkpoint before " + c.Label + " (" + c.Time.Format(timeLayout) + ")"
}

// describeWork names, in a sentence, the run or apply that followed a checkpoint.
func describeWork(c *checkpoint.Checkpoint) string {
	run := strings.TrimSpace("run " + c.Run) // The first release's checkpoints have no run ID.
	return run + " (" + c.Label + ", " + c.Time.Format(timeLayout) + ")"
}
