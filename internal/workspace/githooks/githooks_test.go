package githooks_test

import (
	"strings"
	"testing"

	"boxenv/envrc"
	"boxenv/hooks"
	"boxenv/internal/base/testkit"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/githooks"
)

// fixture is a repository and its hooks. As their console, it keeps what the user is told.
type fixture struct {
	ui.Console

	t     *testing.T
	root  string
	hooks githooks.Hooks
	said  string
}

// newFixture makes a repository, and runs a script in it.
func newFixture(t *testing.T, script string) *fixture {
	t.Helper()
	top := testkit.TempDir(t)
	testkit.UseHome(t, top+"/home")
	testkit.Sh(t, top, "git init -q --template= app; cd app; "+script)

	dirs, err := project.UserDirs()
	testkit.Must(t, err)
	p, err := project.At(dirs, top+"/app")
	testkit.Must(t, err)
	testkit.Must(t, p.Enrol(false))

	install := func() envrc.Install { return envrc.Install{Boxenv: "/bin/boxenv"} }
	return &fixture{t: t, root: p.Root, hooks: githooks.Hooks{Project: &p, Boxenv: install, BoxenvInBox: "/box/boxenv"}}
}

func (f *fixture) Show(_ ui.Kind, line string) { f.said += line + "\n" }

func (f *fixture) facts() gitfacts.Facts {
	repo := git.Program{Path: testkit.GitPath(f.t)}.Repo(f.hooks.Project.Layout())
	return gitinspect.Inspect(f.t.Context(), repo, gitinspect.Offline, gitinspect.Doubts{})
}

func TestHooksAreInstalledRenewedAndRemovedWithoutATrace(t *testing.T) {
	f := newFixture(t, "")
	prePush := f.root + "/.git/hooks/" + hooks.PrePush

	testkit.Must(t, f.hooks.Install(t.Context(), ui.UI{Console: f}, f.facts()))
	if !hooks.Installed(prePush) || !strings.Contains(f.said, "installed the git hooks") {
		t.Fatalf("the hook is missing, or the user is told %q", f.said)
	}

	testkit.Sh(t, f.root, "rm "+prePush)
	f.hooks.Renew(t.Context(), f.facts())
	if !hooks.Installed(prePush) {
		t.Error("the hook is not renewed")
	}

	testkit.Must(t, f.hooks.Uninstall())
	testkit.WantOutput(t, f.root, "find .git -name hooks", "")
}

func TestHooksThatOthersWouldSeeAreLeftAlone(t *testing.T) {
	reasons := map[string]string{"../shared": "others may share it", "tools": "would show in `git status`"}
	for dir, reason := range reasons {
		f := newFixture(t, "mkdir "+dir+"; git config core.hooksPath "+dir)

		testkit.Must(t, f.hooks.Install(t.Context(), ui.UI{Console: f}, f.facts()))

		testkit.WantOutput(t, f.root, "ls "+dir, "")
		if !strings.Contains(f.said, reason) {
			t.Errorf("for %s the user is told %q", dir, f.said)
		}
	}
}
