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
		if got := nextLine(strings.NewReader(log), policy.Sessions{Type: "turn", Path: "cwd", Number: "n"}, renames); got != want {
			t.Errorf("after %q came %q, want %q", log, got, want)
		}
	}
}
