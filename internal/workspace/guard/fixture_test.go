package guard_test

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
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// fixture is a project with the guard's folders beside it. A test plays the box by writing the project directly.
type fixture struct {
	t          *testing.T
	root, home string
	state      string
	program    git.Program
	quarantine guard.Quarantine
	memory     guard.Memory
}

// newFolder returns a project without git, for a user who has no settings.
func newFolder(t *testing.T) *fixture {
	t.Helper()
	top := testkit.TempDir(t)
	f := &fixture{t: t, root: top + "/app", home: top + "/home", state: top + "/state"}
	f.program = git.Program{Path: testkit.GitPath(t)}
	f.quarantine = guard.Quarantine{Dir: f.state + "/quarantine"}
	f.memory = guard.Memory{Dir: f.state + "/memory"}
	testkit.UseHome(t, f.home)
	for _, dir := range []string{f.root, f.quarantine.Dir} {
		testkit.Must(t, os.MkdirAll(dir, 0o700))
	}
	return f
}

// newRepository returns a project with one commit.
func newRepository(t *testing.T) *fixture {
	t.Helper()
	f := newFolder(t)
	f.git("init", "--initial-branch=main")
	f.commit("README", "hello\n")
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) git(args ...string) {
	f.t.Helper()
	options := []string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "maintenance.auto=false"}
	command := exec.Command(f.program.Path, append(options, args...)...)
	command.Dir = f.root
	if output, err := command.CombinedOutput(); err != nil {
		f.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
}

func (f *fixture) commit(name, content string) {
	f.t.Helper()
	f.write(name, content)
	f.git("add", name)
	f.git("commit", "-m", "Change "+name)
}

func (f *fixture) write(name, content string) {
	f.t.Helper()
	testkit.Must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	testkit.Must(f.t, os.WriteFile(f.path(name), []byte(content), 0o644))
}

func (f *fixture) writeProgram(name, content string) {
	f.t.Helper()
	f.write(name, content)
	testkit.Must(f.t, os.Chmod(f.path(name), 0o755))
}

// absent is what contentOf returns if there is no file.
const absent = "(absent)"

func contentOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return absent
	}
	testkit.Must(t, err)
	return string(data)
}

func (f *fixture) wantFile(name, want string) {
	f.t.Helper()
	if got := contentOf(f.t, f.path(name)); got != want {
		f.t.Errorf("%s contains %q, want %q", name, got, want)
	}
}

// wantHeld checks which paths wait for review. It returns their items, in the order of their names.
func (f *fixture) wantHeld(want ...string) []guard.Item {
	f.t.Helper()
	items, err := f.quarantine.Items(time.Time{})
	testkit.Must(f.t, err)
	slices.SortFunc(items, func(a, b guard.Item) int { return strings.Compare(a.Path, b.Path) })
	var got []string
	for _, item := range items {
		got = append(got, strings.TrimPrefix(item.Path, f.root+"/"))
	}
	if !slices.Equal(got, want) {
		f.t.Fatalf("the quarantine has %q, want %q", got, want)
	}
	return items
}

func (f *fixture) wantContent(item guard.Item, want string) {
	f.t.Helper()
	if got := contentOf(f.t, f.quarantine.Content(item)); got != want {
		f.t.Errorf("the held %s has %q, want %q", item.Path, got, want)
	}
}

// scope returns what a launch would guard now.
func (f *fixture) scope() guard.Scope {
	f.t.Helper()
	scope := guard.Scope{Root: f.root, Trees: []string{f.root}}
	layout, err := gitdir.Open(f.root)
	if errors.Is(err, gitdir.ErrNoRepository) {
		return scope
	}
	testkit.Must(f.t, err)
	facts := gitinspect.Inspect(f.t.Context(), f.program.Repo(layout), gitinspect.Offline, gitinspect.Doubts{})
	testkit.Must(f.t, facts.Err)
	scope.Layout = layout
	scope.Controls = facts.Controls(f.home)
	scope.Tips = facts.Tips()
	return scope
}

// paths lists the work tree, apart from the project's own repository.
func (f *fixture) paths() []string {
	f.t.Helper()
	var paths []string
	testkit.Must(f.t, fs.WalkDir(os.DirFS(f.root), ".", func(path string, _ fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		if path != "." {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// launch begins a run whose box can write every file.
func (f *fixture) launch(scope guard.Scope) *guard.Guard {
	g := guard.New(guard.NewBaseline(scope, f.paths()), f.program, f.quarantine, f.memory)
	g.Unmounted = func() bool { return true }
	g.Withdrawn = f.state + "/withdrawn"
	return g
}

// finish ends a run. It returns the files that direnv loads which were changed and left so.
func (f *fixture) finish(g *guard.Guard) []string {
	f.t.Helper()
	changed, err := g.Finish(f.t.Context())
	testkit.Must(f.t, err)
	testkit.Must(f.t, g.Sweep(f.t.Context(), f.paths()))
	return changed
}

func (f *fixture) betweenRuns() guard.BetweenRuns {
	return guard.BetweenRuns{Scope: f.scope(), Quarantine: f.quarantine, Memory: f.memory}
}
