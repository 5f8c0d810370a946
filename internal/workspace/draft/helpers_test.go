package draft_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a git repository with one commit, and its checkpoints.
type fixture struct {
	t           *testing.T
	project     project.Project
	checkpoints checkpoint.Store
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	useHome(t, top+"/home")
	path, err := exec.LookPath("git")
	must(t, err)
	dirs, err := project.UserDirs()
	must(t, err)

	f, root := &fixture{t: t}, top+"/project"
	must(t, os.Mkdir(root, 0o755))
	f.sh(root, `git init -q -b main --template=
		git config user.name Tester; git config user.email tester@example.com; git config maintenance.auto false
		seq 9 >lines; echo committed >readme; printf '.env\ncache/\n' >.gitignore
		git add .; git commit -qm first`)
	f.open(dirs, git.Program{Path: path}, root)
	return f
}

// open makes the fixture stand for the project at root.
func (f *fixture) open(dirs project.Dirs, program git.Program, root string) {
	f.t.Helper()
	p, err := project.At(dirs, root)
	must(f.t, err)
	f.project, f.checkpoints = p, checkpoint.Of(p, program)
}

// useHome keeps the settings of the user and of the system away from the test.
func useHome(t *testing.T, home string) {
	t.Helper()
	must(t, os.Mkdir(home, 0o700))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") {
			t.Setenv(name, "") // This makes the test put it back.
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, filepath.Join(home, name))
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("LC_ALL", "C")
}

// sh runs a script in a folder, and returns what it prints without the last line's end.
func (f *fixture) sh(dir, script string) string {
	f.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%s: %v: %s", script, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// want checks what a script prints in a folder.
func (f *fixture) want(dir, script, want string) {
	f.t.Helper()
	if got := f.sh(dir, script); got != want {
		f.t.Errorf("%s\nprints:\n%s\nwant:\n%s", script, got, want)
	}
}

// showAll is a script that prints all that a user has in a work tree and its repository.
const showAll = `find . -path ./.git -prune -o -printf '%p %M %l\n' -type f -exec cksum {} + | sort
	git symbolic-ref HEAD; git for-each-ref; git ls-files --stage`

func (f *fixture) facts() gitfacts.Facts {
	return gitinspect.Inspect(f.t.Context(), f.checkpoints.Git.Repo(f.project.Layout()), gitinspect.Offline, gitinspect.Doubts{})
}

// openNew locks a name that no draft has yet.
func (f *fixture) openNew(name string) *draft.Draft {
	f.t.Helper()
	d, err := draft.Open(f.project, name)
	if !errors.Is(err, draft.ErrNotFound) {
		f.t.Fatalf("opening the new draft %q gives %v", name, err)
	}
	f.t.Cleanup(d.Close)
	return d
}

func (f *fixture) create(d *draft.Draft, overlay bool) error {
	canLayer := func(_, _, _ string) bool { return overlay }
	return d.Create(f.t.Context(), f.checkpoints, f.facts(), checkpoint.Coverage{Rebuilt: []string{"cache"}}, canLayer)
}

// newCopy returns a locked draft that is a copy, in whose files a test can work without a box.
func (f *fixture) newCopy(name string) *draft.Draft {
	f.t.Helper()
	d := f.openNew(name)
	must(f.t, f.create(d, false))
	// The file system's clock lags. A box takes longer than this to start, so its writes are stamped after the copy.
	time.Sleep(15 * time.Millisecond)
	return d
}

// gitIn returns a git that sees a draft's copy in the project's place. A box does that with a mount, and this with
// a script that changes the paths in git's arguments.
func (f *fixture) gitIn(d *draft.Draft) git.Program {
	const script = `project=$1 copy=$2; shift 2
		for arg; do
			shift
			case $arg in *"$project"*) arg=${arg%%"$project"*}$copy${arg#*"$project"};; esac
			set -- "$@" "$arg"
		done
		exec "$@"`
	return f.checkpoints.Git.Elsewhere("/bin/sh", "-c", script, "sh", f.project.Root, d.Files())
}

// ranInChild runs the calling test in a process of its own and returns true. In that process it returns false.
func ranInChild(t *testing.T) bool {
	t.Helper()
	const variable = "BOXENV_TEST_CHILD"
	if os.Getenv(variable) == t.Name() {
		return false
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+t.Name())
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("the child process did not pass: %v\n%s", err, out)
	}
	return true
}

// onFullDisk calls do while no file can grow past 64 KiB. Unlike a permission, that limit stops root too.
// It holds for the whole process, so the test has to use ranInChild.
func onFullDisk(t *testing.T, do func()) {
	t.Helper()
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 64 << 10, Max: usual.Max}))
	do()
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
}
