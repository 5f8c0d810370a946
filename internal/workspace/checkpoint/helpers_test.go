package checkpoint_test

import (
	"os"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitmerge"
)

// fixture is a git repository with one commit, and its checkpoints.
type fixture struct {
	t        *testing.T
	project  project.Project
	store    checkpoint.Store
	coverage checkpoint.Coverage
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	top := testkit.TempDir(t)
	testkit.UseHome(t, top+"/home")
	dirs, err := project.UserDirs()
	testkit.Must(t, err)

	f := &fixture{t: t, store: checkpoint.Store{Root: top + "/project"}}
	testkit.Must(t, os.Mkdir(f.store.Root, 0o755))
	f.sh(`git init -q -b main --template=
		git config user.name Tester; git config user.email tester@example.com; git config maintenance.auto false
		mkdir src; seq 9 >src/lines; echo committed >readme; printf '.env\ncache/\n' >.gitignore
		git add .; git commit -qm first`)
	f.project, err = project.At(dirs, f.store.Root)
	testkit.Must(t, err)
	f.store = checkpoint.Of(f.project, git.Program{Path: testkit.GitPath(t)})
	return f
}

// sh runs a script in the work tree, and returns what it prints.
func (f *fixture) sh(script string) string {
	f.t.Helper()
	return testkit.Sh(f.t, f.store.Root, script)
}

// want checks what a script prints in the work tree.
func (f *fixture) want(script, want string) {
	f.t.Helper()
	testkit.WantOutput(f.t, f.store.Root, script, want)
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
	testkit.Must(f.t, err)
	return f.load(taken.ID)
}

func (f *fixture) load(id string) *checkpoint.Checkpoint {
	f.t.Helper()
	c, err := f.store.Load(id)
	testkit.Must(f.t, err)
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
	job.Store = f.store
	job.Inspect = f.facts
	job.Purpose = gitmerge.Purpose{TakeBack: true, Message: "Take back"}
	_, err := job.Mend(f.t.Context())
	testkit.Must(f.t, err)
	plan, err := job.Plan(f.t.Context(), false)
	testkit.Must(f.t, err)
	f.t.Cleanup(plan.Close)
	return plan
}

// save returns the checkpoint from before a plan is carried out.
func (f *fixture) save(plan *checkpoint.Plan) *checkpoint.Checkpoint {
	f.t.Helper()
	before, err := plan.Save(checkpoint.Checkpoint{Kind: checkpoint.BeforeUndo})
	testkit.Must(f.t, err)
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
	testkit.Must(f.t, f.store.Finish(before.ID, []string{plan.Wanted.ID}, nil))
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

// room is the size of the largest file on a full disk.
const room = 64 << 10
