package journal_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/journal"
)

// rootVariable tells a copy of the test program in which project to begin a run and be killed.
const rootVariable = "JOURNAL_TEST_KILLED_IN"

// killedRun has another process begin a run and die by kill -9. It returns the folder of the run's entry.
func (f *fixture) killedRun() string {
	f.t.Helper()
	self, err := os.Executable()
	testkit.Must(f.t, err)
	command := exec.Command(self, "-test.run=^TestTheNextCommandClosesAKilledRun$")
	command.Env = append(os.Environ(), rootVariable+"="+f.project.Root)
	output, err := command.CombinedOutput()
	var exit *exec.ExitError
	if !errors.As(err, &exit) || exit.Exited() {
		f.t.Fatalf("the run was not killed: %v\n%s", err, output)
	}
	entries, err := filepath.Glob(filepath.Join(f.project.Dirs.State, "runs", "*"))
	testkit.Must(f.t, err)
	if len(entries) != 1 {
		f.t.Fatalf("the open entries are %q, want one", entries)
	}
	return entries[0]
}

func TestTheNextCommandClosesAKilledRun(t *testing.T) {
	if root := os.Getenv(rootVariable); root != "" {
		f := openFixture(t, root)
		f.begin(f.start("killed"))
		testkit.Must(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	f := newFixture(t)
	f.killedRun()
	f.write("README", "changed\n")
	f.write(hook, boxHook)
	f.write(tasks, boxTasks)

	outcomes, err := f.recover()
	testkit.Must(t, err)

	if len(outcomes) != 1 {
		t.Fatalf("there are %d outcomes, want one", len(outcomes))
	}
	f.wantHeld(outcomes[0].Held, hook, tasks)
	f.wantFile(hook, absent)
	f.wantFile(tasks, usersTasks)
	wantChanged(t, outcomes[0], "README")
	if journal.Active(f.project) || f.history().ToUndo() == nil {
		t.Error("the run should be closed, and ready to be undone")
	}
}

func TestARunUnderWayIsCheckedAndLeftOpen(t *testing.T) {
	f := newFixture(t)
	run := f.begin(f.start("first"))
	f.write(hook, boxHook)

	_, err := f.recover()
	testkit.Must(t, err)

	f.wantFile(hook, absent)
	if !journal.Active(f.project) {
		t.Error("another command has closed the run")
	}
	f.wantHeld(f.finish(run).Held, hook)
}

func TestARunThatCannotBeFinishedStaysForTheNextCommand(t *testing.T) {
	f := newFixture(t)
	run := f.begin(f.start("first"))
	f.git("update-ref", tracking, "HEAD")
	list := filepath.Join(f.project.State(), "moved-refs")

	// With a folder in the place of its lock, the list cannot be written.
	testkit.Must(t, os.Mkdir(list+".lock", 0o700))

	if _, err := run.Finish(t.Context()); err == nil {
		t.Error("the failure is not reported")
	}
	if !journal.Active(f.project) {
		t.Fatal("the entry is gone, and nothing else says that the ref has moved")
	}

	testkit.Must(t, os.Remove(list+".lock"))
	_, err := f.recover()
	testkit.Must(t, err)
	if journal.Active(f.project) || len(f.doubts().Moves) != 1 {
		t.Errorf("the run should be closed, with its move in doubt; the doubts are %v", f.doubts())
	}
}

func TestADamagedEntryPutsEveryTrackingRefInDoubt(t *testing.T) {
	f := newFixture(t)
	f.git("update-ref", tracking, "HEAD")
	testkit.Must(t, os.Truncate(filepath.Join(f.killedRun(), "entry"), 0))

	if _, err := f.recover(); !errors.Is(err, journal.ErrLost) {
		t.Errorf("the first command got %v", err)
	}
	if _, err := f.recover(); err != nil {
		t.Errorf("the second command got %v", err)
	}

	testkit.Must(t, journal.Confirm(f.project, f.doubts(), f.start("next").Facts))
	if moves := f.doubts().Moves; len(moves) != 1 || moves[0].Ref != tracking {
		t.Errorf("the doubted moves are %v", moves)
	}
}

func TestWhatTheFilterKeptAsideSurvivesAKill(t *testing.T) {
	f := newFixture(t)
	config, err := os.ReadFile(f.path(".git/config"))
	testkit.Must(t, err)
	aside := filepath.Join(f.killedRun(), "aside", "written", f.project.Root)
	for name, content := range map[string]string{
		hook:          boxHook,
		".git/config": string(config) + "[core]\n\tfsmonitor = ./from-the-box\n",
		".git/HEAD":   "ref: refs/heads/main\n", // The host has this one already.
		".git/index":  "half an index",
	} {
		path := filepath.Join(aside, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(t, os.WriteFile(path, []byte(content), 0o644))
	}

	_, err = f.recover()
	testkit.Must(t, err)

	held := f.waiting()
	f.wantHeld(held, ".git/config", hook)
	if !strings.Contains(held[0].Reason, "core.fsmonitor") {
		t.Errorf("the reason does not name the setting: %q", held[0].Reason)
	}
	f.wantFile(".git/config", string(config))
	f.wantFile(hook, absent)
}
