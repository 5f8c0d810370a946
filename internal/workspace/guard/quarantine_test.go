package guard_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/guard"
)

// holdTasks puts the box's tasks in the quarantine.
func (f *fixture) holdTasks() guard.Item {
	f.t.Helper()
	testkit.Must(f.t, f.quarantine.Add(f.root, guard.Item{Path: f.path(tasks)}, 0o644, strings.NewReader(boxTasks)))
	return f.wantHeld(tasks)[0]
}

func TestReleaseKeepsTheFileThatItReplaces(t *testing.T) {
	f := newFolder(t)
	f.write(tasks, usersTasks)

	testkit.Must(t, f.quarantine.Release(f.holdTasks()))

	f.wantFile(tasks, boxTasks)
	f.wantHeld()
	kept, err := filepath.Glob(f.quarantine.Dir + "/*.content")
	testkit.Must(t, err)
	if !slices.ContainsFunc(kept, func(path string) bool { return contentOf(t, path) == usersTasks }) {
		t.Error("the user's version is lost")
	}
}

func TestAFailedReleaseLosesNeitherVersion(t *testing.T) {
	f := newFolder(t)
	f.write(tasks, usersTasks)
	item := f.holdTasks()
	testkit.Block(t, f.quarantine.Dir+"/released")

	if err := f.quarantine.Release(item); err == nil {
		t.Error("the failure is not reported")
	}

	f.wantFile(tasks, usersTasks)
	f.wantContent(f.wantHeld(tasks)[0], boxTasks)
}

func TestHalfAFileIsNotOfferedForReview(t *testing.T) {
	f := newFolder(t)
	failure := errors.New("the source has failed")
	content := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(failure))

	err := f.quarantine.Add(f.root, guard.Item{Path: f.path(tasks)}, 0o644, content)

	if !errors.Is(err, failure) {
		t.Errorf("Add returned %v", err)
	}
	f.wantHeld()
}

func TestAHeldFileCannotBeChangedThroughAnotherName(t *testing.T) {
	f := newFolder(t)
	g := f.launch(f.scope())
	f.write(tasks, boxTasks)
	testkit.Must(t, os.Link(f.path(tasks), f.path("second-name")))
	f.finish(g)

	f.write("second-name", "changed after the review")

	f.wantContent(f.wantHeld(tasks)[0], boxTasks)
}

func TestAHeldFolderComesBackWhole(t *testing.T) {
	f := newFolder(t)
	f.write("held/sub/script", boxScript)
	testkit.Must(t, os.Symlink("sub/script", f.path("held/link")))
	testkit.Must(t, f.quarantine.Adopt(f.root, guard.Item{Path: f.path("tools")}, f.path("held")))

	testkit.Must(t, f.quarantine.Release(f.wantHeld("tools")[0]))

	f.wantFile("tools/sub/script", boxScript)
	if target, err := os.Readlink(f.path("tools/link")); target != "sub/script" {
		t.Errorf("the link leads to %q (%v)", target, err)
	}
}

func TestAHeldFileWithADamagedRecordIsStillReported(t *testing.T) {
	f := newFolder(t)
	item := f.holdTasks()
	if notes := f.quarantine.Strays(); len(notes) > 0 {
		t.Errorf("a sound item is reported: %q", notes)
	}

	testkit.Must(t, os.WriteFile(filepath.Join(f.quarantine.Dir, item.ID+".item"), nil, 0o600))

	notes := f.quarantine.Strays()
	if len(notes) != 1 || !strings.Contains(notes[0], f.quarantine.Content(item)) {
		t.Errorf("the notes do not say where the file is: %q", notes)
	}
}

func TestHeldFilesFollowAMovedProject(t *testing.T) {
	before, after := newFolder(t), newFolder(t)
	before.holdTasks()

	for range 2 { // A move that was cut short is run again.
		testkit.Must(t, after.quarantine.MoveFrom(before.quarantine, func(string) string { return after.root }))
	}

	testkit.Must(t, after.quarantine.Release(after.wantHeld(tasks)[0]))
	after.wantFile(tasks, boxTasks)
	before.wantFile(tasks, absent)
}
