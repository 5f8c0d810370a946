package journal_test

import (
	"os"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

// holdTasks has a run write content to the tasks file, which the guard then takes.
func (f *fixture) holdTasks(run, content string) {
	f.t.Helper()
	entry := f.begin(f.start(run))
	f.write(tasks, content)
	f.finish(entry)
	f.wantFile(tasks, usersTasks)

	// The next command does this. After it, the guard goes by its memory alone, and not by the quarantine.
	_, err := journal.HoldReturned(f.project, guard.Scope{})
	testkit.Must(f.t, err)
}

// follow moves the state that the project had at from. It does so twice, as after a move that was cut short.
func (f *fixture) follow(from string) {
	f.t.Helper()
	move, err := f.project.PlanMove(from)
	testkit.Must(f.t, err)
	for range 2 {
		testkit.Must(f.t, journal.Follow(f.project, move))
	}
}

// wantRemembered checks that the guard takes the tasks file again if content comes back between runs.
func (f *fixture) wantRemembered(content string) {
	f.t.Helper()
	f.write(tasks, content)
	_, err := journal.HoldReturned(f.project, guard.Scope{})
	testkit.Must(f.t, err)
	f.wantFile(tasks, usersTasks)
}

func TestTheGuardsMemoryFollowsAMoveThatIsRunInALinkedWorktree(t *testing.T) {
	main := newFixture(t)
	main.git("worktree", "add", "trees/a")
	tree := openFixture(t, main.path("trees/a"))
	testkit.Must(t, tree.project.Enrol(false))
	tree.holdTasks("first", boxTasks)

	testkit.Must(t, os.Rename(main.project.Root, main.project.Root+"-renamed"))
	renamed := openFixture(t, main.project.Root+"-renamed")
	renamed.git("worktree", "repair", "trees/a")
	renamedTree := openFixture(t, renamed.path("trees/a"))
	renamedTree.follow(tree.project.Root)

	renamedTree.wantRemembered(boxTasks)
}

func TestTheMemoriesOfASecondFolderAreJoinedByAMove(t *testing.T) {
	const laterTasks = `{"tasks": [{"command": "./later"}]}`
	f := newFixture(t)
	testkit.Must(t, f.project.Enrol(false))
	lib := openFixture(t, f.path("../lib"))
	lib.write(tasks, usersTasks)
	lib.git("init")
	lib.commit("README", "hello\n")

	lib.project = f.project.Folder(lib.project.Root)
	lib.holdTasks("first", boxTasks)

	testkit.Must(t, os.Rename(f.project.Root, f.project.Root+"-renamed"))
	renamed := openFixture(t, f.project.Root+"-renamed")
	lib.project = renamed.project.Folder(lib.project.Root)
	lib.holdTasks("second", laterTasks)
	renamed.follow(f.project.Root)

	lib.wantRemembered(boxTasks)
	lib.wantRemembered(laterTasks)
}
