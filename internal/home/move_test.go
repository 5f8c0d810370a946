package home

import (
	"strings"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

var renames = hostfs.Renames{
	"/u/my.app":      "/u/my.app-2",
	"/u/my.app-2":    "/u/my.app-2",
	"/u/my.app-tree": "/u/my.app-tree",
}

func TestFolderNameHasADashForEachUnitOfUTF16(t *testing.T) {
	if got, want := folderName("/u/é😀\xffA1"), "-u-----A1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRenamedFolder(t *testing.T) {
	for name, want := range map[string]string{
		"-u-my-app":      "-u-my-app-2",
		"-u-my-app-src":  "-u-my-app-2-src",
		"-u-my-app-2":    "-u-my-app-2",
		"-u-my-app-tree": "-u-my-app-tree",
		"-u-my-apple":    "-u-my-apple",
	} {
		if got := renamedFolder(name, renames); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}

func TestLinesToAdd(t *testing.T) {
	const turn = `{"n":1,"type":"turn","cwd":"/u/my.app/src"}` + "\n"
	const other = `{"n":2,"cwd":"/x"}` + "\n"
	const added = `{"n":3,"type":"turn","cwd":"/u/my.app-2/src"}` + "\n"
	sessions := policy.Sessions{Type: "turn", Path: "cwd", Number: "n"}

	for log, want := range map[string]string{turn + other: added, turn + added: "", "": "", "junk\n": ""} {
		if got := linesToAdd(strings.NewReader(log), sessions, renames); got != want {
			t.Errorf("after %q came %q, want %q", log, got, want)
		}
	}
}

func TestLinesToAddOfTwoKinds(t *testing.T) {
	const log = `{"n":1,"type":"turn","cwd":"/u/my.app"}` + "\n" +
		`{"n":2,"kind":"settings","roots":["/x","/u/my.app"]}` + "\n"
	const want = `{"n":3,"type":"turn","cwd":"/u/my.app-2"}` + "\n" +
		`{"n":4,"kind":"settings","roots":["/x","/u/my.app-2"]}` + "\n"
	sessions := policy.Sessions{
		Type: "turn", Path: "cwd", Number: "n",
		Also: []policy.SessionLine{{If: "kind=settings", Paths: []string{"roots"}}},
	}

	if got := linesToAdd(strings.NewReader(log), sessions, renames); got != want {
		t.Errorf("it added %q", got)
	}
	if again := linesToAdd(strings.NewReader(log+want), sessions, renames); again != "" {
		t.Errorf("the second time, it added %q", again)
	}
}
