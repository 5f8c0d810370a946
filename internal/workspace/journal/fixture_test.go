package journal_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

const (
	hook    = ".git/hooks/pre-commit"
	boxHook = "#!/bin/sh\necho from the box\n"

	tasks      = ".vscode/tasks.json"
	usersTasks = `{"tasks": [{"command": "make"}]}`
	boxTasks   = `{"tasks": [{"command": "./from-the-box"}]}`

	tracking = "refs/remotes/origin/main"
)

// fixture is a project. A test plays the box by writing it directly.
type fixture struct {
	t       *testing.T
	project project.Project
	program git.Program
}

// newFixture returns a repository with one commit, for a user who has no settings.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	top := testkit.TempDir(t)
	testkit.UseHome(t, top+"/home")

	f := openFixture(t, top+"/app")
	f.write(tasks, usersTasks)
	f.git("init", "--initial-branch=main")
	f.commit("README", "hello\n")
	return openFixture(t, top+"/app")
}

// openFixture returns the project at root, as the present user has it.
func openFixture(t *testing.T, root string) *fixture {
	t.Helper()
	dirs, err := project.UserDirs()
	testkit.Must(t, err)
	testkit.Must(t, os.MkdirAll(root, 0o755))
	p, err := project.At(dirs, root)
	testkit.Must(t, err)
	return &fixture{t: t, project: p, program: git.Program{Path: testkit.GitPath(t)}}
}

func (f *fixture) path(name string) string { return filepath.Join(f.project.Root, name) }

func (f *fixture) git(args ...string) string {
	f.t.Helper()
	options := []string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "maintenance.auto=false"}
	command := exec.Command(f.program.Path, append(options, args...)...)
	command.Dir = f.project.Root
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// commit writes a file, and commits the whole work tree.
func (f *fixture) commit(name, content string) {
	f.t.Helper()
	f.write(name, content)
	f.git("add", ".")
	f.git("commit", "-m", "Change "+name)
}

func (f *fixture) write(name, content string) {
	f.t.Helper()
	testkit.Must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	testkit.Must(f.t, os.WriteFile(f.path(name), []byte(content), 0o644))
}

// absent is what wantFile takes for a file that should not be there.
const absent = "(absent)"

func (f *fixture) wantFile(name, want string) {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte(absent), nil
	}
	testkit.Must(f.t, err)
	if string(data) != want {
		f.t.Errorf("%s contains %q, want %q", name, data, want)
	}
}

func (f *fixture) wantHeld(items []guard.Item, want ...string) {
	f.t.Helper()
	var got []string
	for _, item := range items {
		got = append(got, f.project.Relative(item.Path))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		f.t.Fatalf("%q are held, want %q", got, want)
	}
}

// waiting returns all that waits for review.
func (f *fixture) waiting() []guard.Item {
	f.t.Helper()
	items, err := journal.Quarantine(f.project).Items(time.Time{})
	testkit.Must(f.t, err)
	return items
}

// start returns what a launch would begin with now.
func (f *fixture) start(run string) journal.Start {
	f.t.Helper()
	p := f.project
	facts := gitinspect.Inspect(f.t.Context(), f.program.Repo(p.Layout()), gitinspect.Offline, gitinspect.Doubts{})
	testkit.Must(f.t, facts.Err)
	scope := guard.Scope{
		Root: p.Root, Layout: p.Git, Trees: p.Trees(), Controls: facts.Controls(p.Dirs.Home), Tips: facts.Tips(),
	}
	about := checkpoint.Checkpoint{Kind: checkpoint.BeforeRun, Run: run}
	return journal.Start{Project: p, Git: f.program, Facts: facts, Scope: scope, About: about}
}

func (f *fixture) begin(start journal.Start) *journal.Entry {
	f.t.Helper()
	run, err := journal.Begin(f.t.Context(), start)
	testkit.Must(f.t, err)
	return run
}

func (f *fixture) finish(run *journal.Entry) journal.Outcome {
	f.t.Helper()
	outcome, err := run.Finish(f.t.Context())
	testkit.Must(f.t, err)
	return outcome
}

func (f *fixture) recover() ([]journal.Outcome, error) {
	return journal.Recover(f.t.Context(), f.project, f.project.Root)
}

func (f *fixture) checkpoints() checkpoint.Store { return checkpoint.Of(f.project, f.program) }

func (f *fixture) history() checkpoint.History {
	f.t.Helper()
	history, _, err := f.checkpoints().List()
	testkit.Must(f.t, err)
	return history
}

func (f *fixture) doubts() gitinspect.Doubts {
	f.t.Helper()
	doubts, err := journal.Doubts(f.project)
	testkit.Must(f.t, err)
	return doubts
}

func wantChanged(t *testing.T, outcome journal.Outcome, want ...string) {
	t.Helper()
	var got []string
	for _, change := range outcome.Changes.Files {
		got = append(got, change.Path)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the run has changed %q, want %q", got, want)
	}
}
