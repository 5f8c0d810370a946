package hostfs

import "testing"

func TestRenames(t *testing.T) {
	renames := Renames{"/a/app": "/b/new", "/a/app/tree": "/c"}
	for text, want := range map[string]string{
		"/a/app":                            "/b/new",
		"/a/app/x":                          "/b/new/x",
		"/a/app2":                           "/a/app2",
		"/a/app/tree/x":                     "/c/x",
		"":                                  "",
		"app/x":                             "app/x",
		"gitdir: /a/app/.git/worktrees/t\n": "gitdir: /b/new/.git/worktrees/t\n",
		"gitdir: ../.git\n":                 "gitdir: ../.git\n",
	} {
		if got := renames.Pointer(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
