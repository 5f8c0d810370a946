package project_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
)

// newHome returns the folders of a user whose home has what a shell script makes there.
func newHome(t *testing.T, script string) project.Dirs {
	t.Helper()
	home := testkit.TempDir(t)
	testkit.Sh(t, home, script)
	return project.Dirs{Home: home, Config: home + "/.config", Data: home + "/.data", State: home + "/.state"}
}

func enrolApp(t *testing.T, dirs project.Dirs) project.Project {
	t.Helper()
	p, err := project.ToEnrol(dirs, filepath.Join(dirs.Home, "app"))
	testkit.Must(t, err)
	testkit.Must(t, p.Enrol(true))
	return p
}

func TestARepositoryInsideAProjectBelongsToThatProject(t *testing.T) {
	dirs := newHome(t, "mkdir -p app/.git app/inner/.git")
	app := enrolApp(t, dirs)

	found, err := project.Find(dirs, app.Root+"/inner")
	testkit.Must(t, err)
	if found.Root != app.Root || found.ID() != app.ID() {
		t.Errorf("found %s", found.Root)
	}
}

func TestAGitFileDoesNotGiveAFolderAnotherProject(t *testing.T) {
	dirs := newHome(t, "mkdir -p app/.git other; echo gitdir: ../app/.git >other/.git")
	enrolApp(t, dirs)

	if found, err := project.Find(dirs, dirs.Home+"/other"); err == nil {
		t.Errorf("it is taken for %s", found.Identity())
	}
	if _, err := project.ToEnrol(dirs, dirs.Home+"/other"); err == nil {
		t.Error("it can be enrolled")
	}
}

func TestALostRecordIsNotTakenForNoEnrolment(t *testing.T) {
	dirs := newHome(t, "mkdir -p app/.git")
	app := enrolApp(t, dirs)
	testkit.Must(t, os.Remove(app.State()+"/project.json"))

	if _, err := project.Find(dirs, app.Root); !errors.Is(err, project.ErrRecord) {
		t.Errorf("got %v", err)
	}
	enrolApp(t, dirs)
	_, err := project.Find(dirs, app.Root)
	testkit.Must(t, err)
}

func TestTreesListsAProjectThatIsGoneAndOneThatIsUnknown(t *testing.T) {
	dirs := newHome(t, "mkdir -p app/.git")
	app := enrolApp(t, dirs)
	testkit.Must(t, os.RemoveAll(app.Root))

	want := []project.Tree{{ID: "keys-only"}, {Root: app.Root, ID: app.ID(), Enrolled: true, Gone: true}}
	if got := dirs.Trees("keys-only"); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAMoveWaitsUntilTheOldPathIsNoProject(t *testing.T) {
	dirs := newHome(t, "mkdir -p app/.git new/.git")
	app := enrolApp(t, dirs)
	renamed, err := project.At(dirs, dirs.Home+"/new")
	testkit.Must(t, err)
	move, err := renamed.PlanMove(app.Root)
	testkit.Must(t, err)

	if renamed.CheckGone(move) == nil {
		t.Error("a copy may take the state of its original")
	}
	testkit.Must(t, os.RemoveAll(app.Root))
	testkit.Must(t, renamed.CheckGone(move))

	testkit.Must(t, renamed.BeginMove(move))
	if renamed.CheckMove("") == nil {
		t.Error("other commands may run during the move")
	}
	testkit.Must(t, renamed.MoveRecord(move))
	testkit.Must(t, renamed.EndMove())
	testkit.Must(t, renamed.CheckMove(""))
	if !renamed.CreatedEnvrc() {
		t.Error("the enrolment has not arrived")
	}
}
