package home

import (
	"strings"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

var renames = hostfs.Renames{"/u/my.app": "/u/my.app-2", "/u/my.app-2": "/u/my.app-2", "/u/my.app-tree": "/u/my.app-tree"}

func TestRenamedFolder(t *testing.T) {
	for name, want := range map[string]string{
		"-u-my-app": "-u-my-app-2", "-u-my-app-src": "-u-my-app-2-src", "-u-my-app-2": "-u-my-app-2",
		"-u-my-app-tree": "-u-my-app-tree", "-u-my-apple": "-u-my-apple",
	} {
		if got := renamedFolder(name, renames); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}

func TestNextLine(t *testing.T) {
	const turn = `{"n":1,"type":"turn","cwd":"/u/my.app/src"}` + "\n"
	const next = `{"n":3,"type":"turn","cwd":"/u/my.app-2/src"}` + "\n"
	for log, want := range map[string]string{turn + `{"n":2,"cwd":"/x"}` + "\n": next, turn + next: "", "": "", "junk\n": ""} {
		if got := nextLines(strings.NewReader(log), policy.Sessions{Type: "turn", Path: "cwd", Number: "n"}, renames); got != want {
			t.Errorf("after %q came %q, want %q", log, got, want)
		}
	}
}

func TestNextLinesOfTwoKinds(t *testing.T) {
	const log = `{"n":1,"type":"turn","cwd":"/u/my.app"}` + "\n" + `{"n":2,"kind":"settings","roots":["/x","/u/my.app"]}` + "\n"
	const want = `{"n":3,"type":"turn","cwd":"/u/my.app-2"}` + "\n" + `{"n":4,"kind":"settings","roots":["/x","/u/my.app-2"]}` + "\n"
	sessions := policy.Sessions{Type: "turn", Path: "cwd", Number: "n", Also: []policy.SessionLine{{If: "kind=settings", Paths: []string{"roots"}}}}
	if got, again := nextLines(strings.NewReader(log), sessions, renames), nextLines(strings.NewReader(log+want), sessions, renames); got != want || again != "" {
		t.Errorf("it added %q, and then %q", got, again)
	}
}
