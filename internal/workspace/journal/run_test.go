package journal_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/policy/sites"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

func TestARunsCheckpointHasTheWorkThatItDestroyed(t *testing.T) {
	const unsaved = "work that is in no commit\n"
	f := newFixture(t)
	f.write("notes", unsaved)
	run := f.begin(f.start("first"))
	if !journal.Active(f.project) || journal.CheckClosed(f.project) == nil {
		t.Error("the run does not count as under way")
	}
	if !slices.Contains(journal.InUse(f.project.Dirs), run.Checkpoint) {
		t.Error("its checkpoint could be pruned")
	}

	testkit.Must(t, os.Remove(f.path("notes")))
	outcome := f.finish(run)

	if journal.Active(f.project) {
		t.Error("the run is still open")
	}
	if len(outcome.Changes.Files) != 1 {
		t.Fatalf("the changes are %v, want only the removal", outcome.Changes.Files)
	}
	before, err := f.checkpoints().Load(run.Checkpoint)
	testkit.Must(t, err)
	contents := f.checkpoints().Contents(t.Context())
	defer contents.Close()
	var saved strings.Builder
	testkit.Must(t, contents.Write(&saved, before, outcome.Changes.Files[0].Old))
	if saved.String() != unsaved {
		t.Errorf("the checkpoint has %q", saved.String())
	}
}

func TestARunThatChangesNothingLeavesNothingToUndo(t *testing.T) {
	f := newFixture(t)

	outcome := f.finish(f.begin(f.start("first")))

	wantChanged(t, outcome)
	f.wantHeld(outcome.Held)
	if f.history().ToUndo() != nil {
		t.Error("the run's checkpoint is still listed")
	}
}

func TestNoRunBeginsThatCannotBeRecorded(t *testing.T) {
	for name, folder := range map[string]func(*fixture) string{
		"the checkpoints": func(f *fixture) string { return f.checkpoints().Dir },
		"the quarantine":  func(f *fixture) string { return journal.Quarantine(f.project).Dir },
		"the entries":     func(f *fixture) string { return filepath.Join(f.project.Dirs.State, "runs") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			testkit.Block(t, folder(f))

			if _, err := journal.Begin(t.Context(), f.start("first")); err == nil {
				t.Error("the run may write")
			}

			testkit.Must(t, os.Remove(folder(f)))
			if journal.Active(f.project) || f.history().ToUndo() != nil {
				t.Error("the run that never began has left an entry or a checkpoint")
			}
		})
	}
}

func TestANewHookStopsTheRun(t *testing.T) {
	f := newFixture(t)
	entries := journal.Entries{f.begin(f.start("first"))}
	f.write("README", "ordinary work\n")
	_, err := entries.Check(t.Context())
	testkit.Must(t, err)

	f.write(hook, boxHook)
	if _, err := entries.Check(t.Context()); !errors.Is(err, journal.ErrStopped) {
		t.Errorf("the check returned %v", err)
	}

	f.wantFile(hook, absent)
	outcome, err := entries.Finish(t.Context())
	testkit.Must(t, err)
	f.wantHeld(outcome.Held, hook)
	wantChanged(t, outcome, "README")
}

func TestAFileAtASiteIsHeldWhileTheRunGoesOn(t *testing.T) {
	const name = "src/" + tasks
	f := newFixture(t)
	entries := journal.Entries{f.begin(f.start("first"))}

	f.write(name, boxTasks)
	entries.Notice([]string{f.path(name)})
	_, err := entries.CheckSites(t.Context(), new(sync.Mutex), false)
	testkit.Must(t, err)
	_, err = entries.Check(t.Context())
	testkit.Must(t, err)

	f.wantFile(name, absent)
	f.wantHeld(entries.Held(), name)

	testkit.Must(t, journal.Accept(f.project, sites.Sites{}, entries.Held()[0]))
	f.wantHeld(f.finish(entries[0]).Held)
	f.wantFile(name, boxTasks)
}

func TestTheEndOfARunClearsWhatWouldMisleadOrStallGit(t *testing.T) {
	f := newFixture(t)
	f.commit("README", "second\n")
	replacement := "refs/replace/" + f.git("rev-parse", "HEAD")
	run := f.begin(f.start("first"))

	f.git("update-ref", replacement, "HEAD~")
	testkit.Must(t, syscall.Mkfifo(f.path(".gitignore"), 0o644))
	outcome := f.finish(run)

	f.wantHeld(outcome.Held, ".git/"+replacement)
	f.wantFile(".git/"+replacement, absent)
	if !slices.Equal(outcome.Pipes, []string{".gitignore"}) {
		t.Fatalf("the pipes that were removed are %q", outcome.Pipes)
	}
	f.wantFile(".gitignore", absent)
}

func TestAVersionThatCameInACommitIsHeldAtItsCheckout(t *testing.T) {
	for name, around := range map[string]func(f *fixture, work func()){
		"by a run": func(f *fixture, work func()) {
			run := f.begin(f.start("first"))
			work()
			f.wantHeld(f.finish(run).Held)
		},
		"by a draft": func(f *fixture, work func()) {
			testkit.Must(f.t, journal.ExamineAround(f.t.Context(), f.start("first"), func() error {
				work()
				return nil
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			around(f, func() {
				f.git("switch", "-c", "box")
				f.commit(tasks, boxTasks)
				f.git("switch", "main")
			})

			f.git("switch", "box")
			held, err := journal.HoldReturned(f.project, guard.Scope{})
			testkit.Must(t, err)

			f.wantHeld(held, tasks)
			f.wantFile(tasks, usersTasks)
		})
	}
}

func TestAMovedTrackingRefIsDoubtedUntilTheRemoteConfirmsIt(t *testing.T) {
	f := newFixture(t)
	run := f.begin(f.start("first"))
	f.git("update-ref", tracking, "HEAD")
	if len(f.doubts().Running) != 1 {
		t.Error("the refs are not in doubt while the run lasts")
	}
	f.finish(run)

	facts := f.start("second").Facts
	testkit.Must(t, journal.Confirm(f.project, f.doubts(), facts))
	if moves := f.doubts().Moves; len(moves) != 1 || moves[0].Ref != tracking {
		t.Fatalf("the doubted moves are %v", moves)
	}

	facts.Confirmed = []string{facts.Head}
	testkit.Must(t, journal.Confirm(f.project, f.doubts(), facts))
	if moves := f.doubts().Moves; len(moves) != 0 {
		t.Errorf("%v is still doubted", moves)
	}
}

func TestOverlappingRunsSayThatTheirChangesAreShared(t *testing.T) {
	f := newFixture(t)
	first := f.begin(f.start("first"))
	f.write(tasks, boxTasks)
	second := f.begin(f.start("second"))
	f.write("README", "changed\n")
	journal.NoteCommit(f.project)

	// The first box's file was there when the second run began, and is held all the same.
	f.wantHeld(f.finish(second).Held, tasks)
	f.finish(first)

	recorded, err := f.checkpoints().Load(first.Checkpoint)
	testkit.Must(t, err)
	shared := strings.Join(recorded.Shared, "\n")
	if !strings.Contains(shared, "run second") || !strings.Contains(shared, "you committed") {
		t.Errorf("the record says %q", shared)
	}
}

func TestASecondFolderIsGuardedWithTheProject(t *testing.T) {
	f := newFixture(t)
	main := f.begin(f.start("first"))
	folder := openFixture(t, f.path("../library"))
	root := folder.project.Root
	second := f.begin(journal.Start{
		Project: f.project.Folder(root), Git: f.program, Main: main, OnlyGuard: true, About: f.start("first").About,
		Scope: guard.Scope{Root: root, Trees: []string{root}, Listing: guard.List(root, guard.Listing{}, 100)},
	})

	folder.write(tasks, boxTasks)
	outcome, err := journal.Entries{main, second}.Finish(t.Context())
	testkit.Must(t, err)

	folder.wantHeld(outcome.Held, tasks)
	folder.wantFile(tasks, absent)
}

func TestTheGuardDoesNotFollowALinkInTheProjectsPlace(t *testing.T) {
	f := newFixture(t)
	run := f.begin(f.start("first"))
	other := openFixture(t, f.path("../other"))
	other.write(hook, "another project's hook")

	testkit.Must(t, os.Rename(f.project.Root, f.project.Root+"-moved"))
	testkit.Must(t, os.Symlink(other.project.Root, f.project.Root))
	if _, err := run.Finish(t.Context()); err == nil {
		t.Error("the link is not reported")
	}

	other.wantFile(hook, "another project's hook")
}

func TestHeldFilesAndDoubtsFollowARenamedProject(t *testing.T) {
	f := newFixture(t)
	testkit.Must(t, f.project.Enrol(false))
	run := f.begin(f.start("first"))
	f.write(tasks, boxTasks)
	f.git("update-ref", tracking, "HEAD")
	f.finish(run)

	testkit.Must(t, os.Rename(f.project.Root, f.project.Root+"-renamed"))
	renamed := openFixture(t, f.project.Root+"-renamed")
	move, err := renamed.project.PlanMove(f.project.Root)
	testkit.Must(t, err)
	for range 2 { // A move that was cut short is run again.
		testkit.Must(t, journal.Follow(renamed.project, move))
	}

	renamed.wantHeld(renamed.waiting(), tasks)
	if moves := renamed.doubts().Moves; len(moves) != 1 || moves[0].Repository != renamed.project.Git.Common {
		t.Errorf("the doubted moves are %v", moves)
	}
}
