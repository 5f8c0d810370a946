package gitinspect

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// inspectAfter inspects a repository that has committed the files a, empty and link, after running a script in it.
func inspectAfter(t *testing.T, script string) gitfacts.Facts {
	t.Helper()
	testkit.UseHome(t, testkit.TempDir(t))
	root := testkit.TempDir(t)
	testkit.Sh(t, root, `git init -b main; git config user.name T; git config user.email t@example.com
		echo one >a; touch empty; ln -s a link; git add -A; git commit -qm Files
		`+script)

	layout, err := gitdir.Open(root)
	testkit.Must(t, err)
	facts := Inspect(t.Context(), git.Program{Path: testkit.GitPath(t)}.Repo(layout), Offline, Doubts{})
	testkit.Must(t, facts.Err)
	return facts
}

func TestChanges(t *testing.T) {
	// This commits a file through a filter that boxenv does not run. The index then seems as old as the file, so git
	// compares the content.
	const filtered = `git config filter.x.clean 'cat | tr a-z A-Z'; echo 'b filter=x' >.gitattributes; echo two >b
		git add -A; git commit -qm Filtered; touch -r b .git/index; `
	const split = `git config core.splitIndex true; `

	for name, c := range map[string]struct {
		script, changes, intended string
		unsure                    bool
	}{
		"none": {changes: ""},
		"each kind": {
			script:  "rm a; echo x >empty; touch new",
			changes: "a:deleted empty:modified new:untracked",
		},
		"staged": {script: "echo x >a; git add a", changes: "a:staged"},
		"assumed unchanged": {
			script:  "git update-index --assume-unchanged a link; echo x >a",
			changes: "a:modified",
		},
		"an assumed link": {
			script:  "git update-index --assume-unchanged link; ln -sf b link",
			changes: "link:modified",
		},
		"skipped and gone": {script: "git update-index --skip-worktree a; rm a"},
		"intended and gone": {
			script:   "touch b; git add -N b; rm b empty",
			changes:  "b:deleted empty:deleted",
			intended: "b",
		},
		"filtered, and untouched": {script: filtered},
		"filtered, and written": {
			script:  filtered + "sleep 0.05; echo six >b",
			changes: "b:modified",
			unsure:  true,
		},
		"filtered and untouched, in a split index": {script: split + filtered},
		"filtered and written, in a split index": {
			script:  split + filtered + "sleep 0.05; echo six >b",
			changes: "b:modified",
			unsure:  true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts := inspectAfter(t, c.script)

			var changes []string
			for _, change := range facts.Changes {
				changes = append(changes, change.Path+":"+string(change.Kind))
			}
			if got := strings.Join(changes, " "); got != c.changes || facts.Unsure != c.unsure {
				t.Errorf("got %q, unsure: %t", got, facts.Unsure)
			}
			if got := slices.Sorted(maps.Keys(facts.Intended)); !slices.Equal(got, strings.Fields(c.intended)) {
				t.Errorf("got the intended files %v", got)
			}
		})
	}
}
