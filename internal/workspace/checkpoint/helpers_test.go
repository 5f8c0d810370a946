package checkpoint_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitmerge"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a git repository with one commit, and its checkpoints.
type fixture struct {
	t        *testing.T
	project  project.Project
	store    checkpoint.Store
	coverage checkpoint.Coverage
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

	f := &fixture{t: t, store: checkpoint.Store{Root: top + "/project"}}
	must(t, os.Mkdir(f.store.Root, 0o755))
	f.sh(`git init -q -b main --template=
		git config user.name Tester; git config user.email tester@example.com; git config maintenance.auto false
		mkdir src; seq 9 >src/lines; echo committed >readme; printf '.env\ncache/\n' >.gitignore
		git add .; git commit -qm first`)
	f.project, err = project.At(dirs, f.store.Root)
	must(t, err)
	f.store = checkpoint.Of(f.project, git.Program{Path: path})
	return f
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

// sh runs a script in the work tree, and returns what it prints without the last line's end.
func (f *fixture) sh(script string) string {
	f.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stderr = f.store.Root, &stderr
	out, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%s: %v: %s", script, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// want checks what a script prints.
func (f *fixture) want(script, want string) {
	f.t.Helper()
	if got := f.sh(script); got != want {
		f.t.Errorf("%s\nprints:\n%s\nwant:\n%s", script, got, want)
	}
}

// These scripts print all that a user has in the work tree, and in the repository too.
const (
	showFiles = `find . -path ./.git -prune -o -printf '%p %M %l\n' -type f -exec cksum {} + | sort`
	showAll   = showFiles + `; git symbolic-ref HEAD; git for-each-ref; git stash list; git ls-files --stage
		git fsck --no-dangling`
)

// settle waits until the stamps of the files just written can be trusted.
func settle() { time.Sleep(15 * time.Millisecond) }

func (f *fixture) facts() gitfacts.Facts {
	layout, _ := gitdir.Open(f.store.Root) // A test may have destroyed the repository.
	layout.Root = f.store.Root
	return gitinspect.Inspect(f.t.Context(), f.store.Git.Repo(layout), gitinspect.Offline, gitinspect.Doubts{})
}

func (f *fixture) tryTake() (*checkpoint.Checkpoint, error) {
	return f.store.Take(f.t.Context(), f.facts(), f.coverage, checkpoint.Checkpoint{Kind: checkpoint.BeforeRun})
}

// take makes a checkpoint, and returns it as a later process would read it.
func (f *fixture) take() *checkpoint.Checkpoint {
	f.t.Helper()
	settle()
	taken, err := f.tryTake()
	must(f.t, err)
	return f.load(taken.ID)
}

func (f *fixture) load(id string) *checkpoint.Checkpoint {
	f.t.Helper()
	c, err := f.store.Load(id)
	must(f.t, err)
	return c
}

func (f *fixture) history() checkpoint.History {
	f.t.Helper()
	history, damaged, err := f.store.List()
	if err != nil || len(damaged) > 0 {
		f.t.Fatalf("listing gives the damaged checkpoints %q and the error %v", damaged, err)
	}
	return history
}

// plan mends the repository and plans a job, as an undo does.
func (f *fixture) plan(job checkpoint.Job) *checkpoint.Plan {
	f.t.Helper()
	job.Store, job.Inspect = f.store, f.facts
	job.Purpose = gitmerge.Purpose{TakeBack: true, Message: "Take back"}
	_, err := job.Mend(f.t.Context())
	must(f.t, err)
	plan, err := job.Plan(f.t.Context(), false)
	must(f.t, err)
	f.t.Cleanup(plan.Close)
	return plan
}

// save returns the checkpoint from before a plan is carried out.
func (f *fixture) save(plan *checkpoint.Plan) *checkpoint.Checkpoint {
	f.t.Helper()
	before, err := plan.Save(checkpoint.Checkpoint{Kind: checkpoint.BeforeUndo})
	must(f.t, err)
	return before
}

// carry takes a plan to its end, and returns the checkpoint that takes it back.
func (f *fixture) carry(plan *checkpoint.Plan) *checkpoint.Checkpoint {
	f.t.Helper()
	if len(plan.Overlaps) > 0 {
		f.t.Fatalf("the plan has overlaps: %v", plan.Overlaps)
	}
	before := f.save(plan)
	lost, _, err := plan.Carry(f.t.Context())
	if err != nil || len(lost) > 0 {
		f.t.Fatalf("the job lost the refs %q, with the error %v", lost, err)
	}
	must(f.t, f.store.Finish(before.ID, []string{plan.Wanted.ID}, nil))
	return f.load(before.ID)
}

func (f *fixture) restore(wanted *checkpoint.Checkpoint) *checkpoint.Checkpoint {
	f.t.Helper()
	return f.carry(f.plan(checkpoint.Job{Wanted: wanted}))
}

// storedCopy returns the file of the store that has exactly this line.
func (f *fixture) storedCopy(line string) string {
	f.t.Helper()
	return f.sh("grep -rlx '" + line + "' '" + f.store.Dir + "'")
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
