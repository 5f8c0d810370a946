package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// A letter is a run. "u" is an undo, "r" a redo, "-A" takes back run A alone, "+A" brings that back,
// and "=A" restores the checkpoint before it.
func TestWhatIsUndone(t *testing.T) {
	for steps, want := range map[string]string{
		"A B": "", "A B u": "B", "A B u u": "A B", "A B u u r": "B", "A B u u r r": "", "A B u r u": "B",
		"A B -A": "A", "A B -A r": "", "A B -A -B r": "A", "A B -A C r": "", "A B -B u": "A B",
		"A B C =B": "B C", "A B C =B r": "", "A B -A C =C": "A C", "A B C -A =C": "C",
		"A u B": "A", "A u B u": "A B", "A u B r": "B",
		"A B -A -B +A": "B", "A B -A -B +A r": "", "A B -A +A -A -B +A": "B",
	} {
		var h History
		for i, step := range strings.Fields(steps) {
			c := &Checkpoint{ID: fmt.Sprint(i), Kind: BeforeUndo}
			named := h.Find(func(c *Checkpoint) bool { return c.Label == step[1:] })
			switch step[0] {
			case 'u':
				c.Undoes, c.Revives = h.Marks(h.ToUndo(), false)
			case 'r':
				c.Kind = BeforeRedo
				c.Undoes, c.Revives = h.Marks(h.ToRedo(), h.ToRedo().Merged)
			case '+':
				c.Kind = BeforeRedo
				c.Undoes, c.Revives = h.Marks(h.UndoOf(named), true)
			case '-', '=':
				c.Merged = step[0] == '-'
				c.Undoes, c.Revives = h.Marks(named, c.Merged)
			default:
				c.Kind, c.Label = BeforeRun, step
			}
			h = slices.Insert(h, 0, c)
		}
		var undone []string
		for _, id := range slices.Sorted(maps.Keys(h.Undone())) {
			if c := h.Find(func(c *Checkpoint) bool { return c.ID == id }); c.IsWork() {
				undone = append(undone, c.Label)
			}
		}
		if got := strings.Join(undone, " "); got != want {
			t.Errorf("after %s, %q is undone, and not %q", steps, got, want)
		}
	}
}
