package guard_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/guard"
)

const (
	usersScript = "#!/bin/sh\necho from the user\n"
	boxScript   = "#!/bin/sh\necho from the box\n"

	tasks      = ".vscode/tasks.json"
	usersTasks = `{"tasks": [{"command": "make"}]}`
	otherTasks = `{"tasks": [{"command": "make test"}]}`
	boxTasks   = `{"tasks": [{"command": "./from-the-box"}]}`
)

func TestOrdinaryWorkIsLeftAlone(t *testing.T) {
	f := newRepository(t)
	f.write(tasks, usersTasks)
	g := f.launch(f.scope())

	f.commit("main.go", "package main\n")
	f.git("config", "pull.rebase", "true")
	f.git("init", "library")
	f.write(".vscode/settings.json", `{"editor.tabSize": 2}`)
	f.write(".vscode/.tasks.json.swp", "an editor's swap file")
	f.finish(g)

	f.wantHeld()
	f.wantFile(tasks, usersTasks)
	f.git("config", "--get", "pull.rebase")
}

func TestHooksAreHeldAndTheUsersComeBack(t *testing.T) {
	f := newRepository(t)
	f.writeProgram(".git/hooks/pre-commit", usersScript)
	g := f.launch(f.scope())
	if !slices.Contains(g.Watched(), f.path(".git/hooks")+"/") {
		t.Errorf("the hooks are not among the watched paths %q", g.Watched())
	}

	f.writeProgram(".git/hooks/pre-commit", boxScript)
	f.writeProgram(".git/hooks/pre-push", boxScript)
	testkit.Must(t, g.Check(t.Context()))

	f.wantFile(".git/hooks/pre-commit", usersScript)
	f.wantFile(".git/hooks/pre-push", absent)
	for _, item := range f.wantHeld(".git/hooks/pre-commit", ".git/hooks/pre-push") {
		f.wantContent(item, boxScript)
		if !item.Stops {
			t.Errorf("%s does not stop the run", item.Path)
		}
	}
	info, err := os.Stat(f.path(".git/hooks/pre-commit"))
	testkit.Must(t, err)
	if info.Mode()&0o100 == 0 {
		t.Error("the user's hook is no longer executable")
	}
}

func TestARiskyConfigIsHeld(t *testing.T) {
	for name, test := range map[string]struct{ added, reason string }{
		"it names a program": {"[core]\n\tfsmonitor = ./from-the-box\n", "core.fsmonitor"},
		"it is broken":       {"[core\n", "git cannot read it"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRepository(t)
			original := contentOf(t, f.path(".git/config"))
			g := f.launch(f.scope())

			f.write(".git/config", original+test.added)
			testkit.Must(t, g.Check(t.Context()))

			f.wantFile(".git/config", original)
			item := f.wantHeld(".git/config")[0]
			f.wantContent(item, original+test.added)
			if !strings.Contains(item.Reason, test.reason) {
				t.Errorf("the reason is %q, want %q in it", item.Reason, test.reason)
			}
		})
	}
}

func TestNewRepositoriesAreGuardedToo(t *testing.T) {
	f := newRepository(t)
	g := f.launch(f.scope())

	f.git("init", "library")
	f.writeProgram("library/.git/hooks/post-checkout", boxScript)
	f.write("outside/.git", "gitdir: "+f.home+"\n")
	f.finish(g)

	f.wantHeld("library/.git/hooks/post-checkout", "outside/.git")
	f.wantFile("library/.git/hooks/post-checkout", absent)
	f.wantFile("outside/.git", absent)
}

func TestTheFilesThatDirenvLoadsComeBack(t *testing.T) {
	f := newFolder(t)
	f.write("env/changed.sh", usersScript)
	f.write("env/removed.sh", usersScript)
	f.write(".envrc", "old\n")
	scope := f.scope()
	scope.Loaded = []string{f.path("env/changed.sh"), f.path("env/removed.sh"), f.path("env/new.sh")}
	scope.Approved = []string{f.path(".envrc")}
	g := f.launch(scope)

	f.write("env/changed.sh", boxScript)
	f.write("env/new.sh", boxScript)
	testkit.Must(t, os.Remove(f.path("env/removed.sh")))
	f.write(".envrc", "new\n")
	changed := f.finish(g)

	f.wantHeld("env/changed.sh", "env/new.sh")
	f.wantFile("env/changed.sh", usersScript)
	f.wantFile("env/removed.sh", usersScript)
	f.wantFile("env/new.sh", absent)
	// direnv asks before it loads a changed .envrc, so that one is only reported.
	f.wantFile(".envrc", "new\n")
	if !slices.Equal(changed, []string{".envrc"}) {
		t.Errorf("the files reported as changed are %q", changed)
	}
}

func TestAChangeToAWritableDirenvFileWithdrawsTheApproval(t *testing.T) {
	f := newRepository(t)
	f.commit("env.sh", usersScript)
	scope := f.scope()
	scope.Loaded = []string{f.path("env.sh")}
	scope.Switched, scope.Allowed = scope.Loaded, f.home
	approval, envrc := filepath.Join(scope.Allowed, "approval"), f.path(".envrc")+"\n"
	testkit.Must(t, os.WriteFile(approval, []byte(envrc), 0o644))
	g := f.launch(scope)

	f.write("env.sh", boxScript)
	testkit.Must(t, g.Check(t.Context()))
	if contentOf(t, approval) != absent {
		t.Error("direnv would load the box's file without asking")
	}

	f.finish(g)
	f.wantHeld("env.sh")
	f.wantFile("env.sh", usersScript)
	if contentOf(t, approval) != envrc {
		t.Error("the approval is not back, though the user's file is")
	}
}

func TestSettingsThatRunSomethingNewAreHeld(t *testing.T) {
	f := newRepository(t)
	f.write(tasks, usersTasks)
	scope := f.scope()
	scope.Allow = []string{"granted"}
	g := f.launch(scope)

	for _, dir := range []string{"", "deep/down/", "granted/"} {
		f.write(dir+tasks, boxTasks)
	}
	f.finish(g)

	for _, item := range f.wantHeld(tasks, "deep/down/"+tasks) {
		f.wantContent(item, boxTasks)
	}
	f.wantFile(tasks, usersTasks)
	f.wantFile("deep/down/"+tasks, absent)
	f.wantFile("granted/"+tasks, boxTasks)
}

func TestABranchFromBeforeTheRunCanBeCheckedOut(t *testing.T) {
	f := newRepository(t)
	f.commit(tasks, otherTasks)
	f.git("branch", "other")
	f.commit(tasks, usersTasks)
	g := f.launch(f.scope())

	f.git("switch", "other")
	f.finish(g)

	f.wantHeld()
	f.wantFile(tasks, otherTasks)
}

func TestAVersionHiddenInGitIsHeldWhenItComesOut(t *testing.T) {
	f := newRepository(t)
	f.commit(tasks, usersTasks)
	g := f.launch(f.scope())
	f.git("switch", "-c", "box")
	f.commit(tasks, boxTasks)
	f.git("switch", "main")
	_, err := g.Screen().Commits(t.Context(), g.Tips)
	testkit.Must(t, err)
	f.finish(g)
	f.wantHeld()

	// For the next run, the box's commit is one from before the launch.
	if f.launch(f.scope()).History.TrustsProgram(t.Context(), tasks, []byte(boxTasks)) {
		t.Error("the next run trusts the box's version")
	}
	f.git("switch", "box")
	testkit.Must(t, f.betweenRuns().HoldReturned())
	item := f.wantHeld(tasks)[0]
	f.wantFile(tasks, usersTasks)

	testkit.Must(t, f.betweenRuns().Accept(item))
	testkit.Must(t, f.betweenRuns().HoldReturned())
	f.wantHeld()
	f.wantFile(tasks, boxTasks)
}

func TestANewProgramMayNotShadowTheHosts(t *testing.T) {
	f := newFolder(t)
	testkit.Must(t, os.WriteFile(f.home+"/ls", nil, 0o755))
	f.writeProgram("bin/git-users", usersScript)
	scope := f.scope()
	scope.OnPath, scope.HostPath = []string{f.path("bin")}, []string{f.home}
	g := f.launch(scope)

	for _, name := range []string{"bin/ls", "bin/git-lfs", "bin/own-tool"} {
		f.writeProgram(name, boxScript)
	}
	f.finish(g)

	f.wantHeld("bin/git-lfs", "bin/ls")
	f.wantFile("bin/ls", absent)
	f.wantFile("bin/own-tool", boxScript)
	f.wantFile("bin/git-users", usersScript)
}

func TestAFolderWithoutGitIsListedAndGuarded(t *testing.T) {
	f := newFolder(t)
	f.git("init", "library")
	f.writeProgram("library/.git/hooks/pre-commit", usersScript)
	scope := f.scope()
	scope.Listing = guard.List(f.root, guard.Listing{Closed: []string{"node_modules"}}, guard.MaxListed)
	g := f.launch(scope)

	f.writeProgram("library/.git/hooks/pre-push", boxScript)
	f.write("src/"+tasks, boxTasks)
	f.write("node_modules/package/"+tasks, boxTasks)
	f.finish(g)

	f.wantHeld("library/.git/hooks/pre-push", "src/"+tasks)
	f.wantFile("library/.git/hooks/pre-commit", usersScript)
}

func TestAnOverlappingRunDoesNotTrustTheOtherBox(t *testing.T) {
	f := newFolder(t)
	f.write(tasks, usersTasks)
	first := f.launch(f.scope())
	f.write(tasks, boxTasks)

	second := f.launch(f.scope())
	second.Inherit(first.Baseline)
	f.finish(second)

	f.wantHeld(tasks)
	f.wantFile(tasks, usersTasks)
}

func TestAFileThatKeepsComingBackEndsTheRun(t *testing.T) {
	f := newFolder(t)
	g := f.launch(f.scope())
	name := "src/" + tasks
	if !g.Matters(f.path(name)) || g.Matters(f.path("src/main.go")) {
		t.Error("a change should matter at a site, and only there")
	}

	var err error
	for attempt := 0; attempt < 100 && err == nil; attempt++ {
		f.write(name, boxTasks)
		g.Notice(f.path(name))
		edits := g.Edits(false)
		g.History.Trace(t.Context(), edits)
		_, err = g.Settle(edits)
		f.wantFile(name, absent)
	}

	if !errors.Is(err, guard.ErrKeepsComingBack) {
		t.Errorf("the last check returned %v", err)
	}
	f.wantHeld(name) // The user reviews the same content only once.
}

func TestAHookIsDisarmedEvenIfTheQuarantineCannotBeWritten(t *testing.T) {
	f := newRepository(t)
	f.writeProgram(".git/hooks/pre-commit", usersScript)
	g := f.launch(f.scope())
	testkit.Block(t, f.quarantine.Dir)

	f.writeProgram(".git/hooks/pre-commit", boxScript)
	err := g.Check(t.Context())

	f.wantFile(".git/hooks/pre-commit", usersScript)
	aside, globErr := filepath.Glob(f.path(".git/hooks/pre-commit.held-*"))
	testkit.Must(t, globErr)
	if len(aside) != 1 || contentOf(t, aside[0]) != boxScript {
		t.Fatalf("the box's hook should be kept under another name; found %q", aside)
	}
	if err == nil || !strings.Contains(err.Error(), filepath.Base(aside[0])) {
		t.Errorf("the error does not give the new name: %v", err)
	}
}

func TestASettingIsHeldEvenIfTheMemoryCannotBeWritten(t *testing.T) {
	f := newFolder(t)
	f.write(tasks, usersTasks)
	g := f.launch(f.scope())
	testkit.Block(t, f.memory.Dir)

	f.write(tasks, boxTasks)
	if err := g.Sweep(t.Context(), f.paths()); err == nil {
		t.Error("the failure is not reported")
	}

	f.wantHeld(tasks)
	f.wantFile(tasks, usersTasks)
}
