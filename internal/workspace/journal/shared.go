package journal

import (
	"os"
	"slices"
	"strings"

	"boxenv/internal/project"
)

// Nothing tells who has written a file. So the record of a run says who else is known to have been at work meanwhile.

// sharedFileName is the file of an entry that has one such reason on each line. Any process may append to it.
const sharedFileName = "shared"

// NoteCommit tells the runs in a work tree that the user is committing on the host.
func NoteCommit(p project.Project) {
	for _, e := range entriesIn(p) {
		e.noteShared("you committed on the host while it ran")
	}
}

// noteShared adds a reason to doubt that all of the run's changes are its own. A failure is dropped: either the run has
// just ended, or its record will only lack a remark.
func (e *Entry) noteShared(reason string) {
	file, err := os.OpenFile(e.path(sharedFileName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()

	_, _ = file.WriteString(reason + "\n")
}

// sharedReasons returns each reason that has been noted, once and sorted.
func (e *Entry) sharedReasons() []string {
	data, _ := os.ReadFile(e.path(sharedFileName)) // Most runs have no such file.

	var reasons []string
	for line := range strings.SplitSeq(string(data), "\n") {
		if line != "" {
			reasons = append(reasons, line)
		}
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
