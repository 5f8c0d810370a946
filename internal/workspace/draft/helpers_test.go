package draft_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
)

// fixture is a git repository with one commit, and its checkpoints.
type fixture struct {
	t           *testing.T
	project     project.Project
	checkpoints checkpoint.Store
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	top := testkit.TempDir(t)
	testkit.UseHome(t, top+"/home")
	dirs, err := project.UserDirs()
	testkit.Must(t, err)

	f := &fixture{t: t}
	root := top + "/project"
	testkit.Must(t, os.Mkdir(root, 0o755))
	f.sh(root, `git init -q -b main --template=
		git config user.name Tester; git config user.email tester@example.com; git config maintenance.auto false
		seq 9 >lines; echo committed >readme; printf '.env\ncache/\n' >.gitignore
		git add .; git commit -qm first`)
	f.open(dirs, git.Program{Path: testkit.GitPath(t)}, root)
	return f
}

// open makes the fixture stand for the project at root.
func (f *fixture) open(dirs project.Dirs, program git.Program, root string) {
	f.t.Helper()
	p, err := project.At(dirs, root)
	testkit.Must(f.t, err)
	f.project = p
	f.checkpoints = checkpoint.Of(p, program)
}

// sh runs a script in a folder, and returns what it prints.
func (f *fixture) sh(dir, script string) string {
	f.t.Helper()
	return testkit.Sh(f.t, dir, script)
}

// want checks what a script prints in a folder.
func (f *fixture) want(dir, script, want string) {
	f.t.Helper()
	testkit.WantOutput(f.t, dir, script, want)
}

// showAll is a script that prints all that a user has in a work tree and its repository.
const showAll = `find . -path ./.git -prune -o -printf '%p %M %l\n' -type f -exec cksum {} + | sort
	git symbolic-ref HEAD; git for-each-ref; git ls-files --stage`

func (f *fixture) facts() gitfacts.Facts {
	repo := f.checkpoints.Git.Repo(f.project.Layout())
	return gitinspect.Inspect(f.t.Context(), repo, gitinspect.Offline, gitinspect.Doubts{})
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
	canOverlay := func(_, _, _ string) bool { return overlay }
	coverage := checkpoint.Coverage{Rebuilt: []string{"cache"}}
	return d.Create(f.t.Context(), f.checkpoints, f.facts(), coverage, canOverlay)
}

// newCopy returns a locked draft that is a copy, in whose files a test can work without a box.
func (f *fixture) newCopy(name string) *draft.Draft {
	f.t.Helper()
	d := f.openNew(name)
	testkit.Must(f.t, f.create(d, false))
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
