package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/project"
)

// Nothing tells who has written a file, so a run's record says who else is known to have been at work.

// share adds a reason to doubt that all of the run's changes are its own.
func (r *Entry) share(why string) {
	// If this fails, the run has ended, or the record lacks a remark.
	if file, err := os.OpenFile(filepath.Join(r.dir, "shared"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.WriteString(why + "\n")
		file.Close()
	}
}

func (r *Entry) shared() []string {
	data, _ := os.ReadFile(filepath.Join(r.dir, "shared")) // Mostly there is none.
	return slices.Compact(slices.Sorted(strings.FieldsFuncSeq(string(data), func(c rune) bool { return c == '\n' })))
}

// NoteCommit tells the runs in a work tree that the user is committing on the host.
func NoteCommit(p project.Project) {
	for _, r := range runsIn(p) {
		r.share("you committed on the host while it ran")
	}
}
