package plan

import (
	"slices"
	"testing"

	"boxenv/internal/workspace/gitfs/gitrules"
)

// withFilterAndSecondFolder is an edit that gives a locked plan more than the project to unlock.
func withFilterAndSecondFolder(f *fixture) {
	f.Policy.Write = rule("~/data")
	f.run.Filter = &gitrules.Rules{Served: []string{app + "/.git"}}
}

func lockedPlan(t *testing.T) Plan {
	t.Helper()
	f := newFixture().edited(withFilterAndSecondFolder)
	f.run.Writable = false
	f.run.Locked = true
	return f.mustBuild(t)
}

func TestALockedPlanWritesNothingUntilItIsUnlocked(t *testing.T) {
	locked := lockedPlan(t)
	if want := []string{app, app + "/.git", home + "/data"}; !slices.Equal(locked.Locked, want) {
		t.Errorf("it can unlock %q, want %q", locked.Locked, want)
	}
	if len(locked.Exposed())+len(locked.Filtered) > 0 {
		t.Errorf("it writes %q, and filters %q", locked.Exposed(), locked.Filtered)
	}

	now := newFixture().edited(withFilterAndSecondFolder).mustBuild(t)
	unlocked, err := locked.Showing(home + "/other").Unlock(now)
	if err != nil {
		t.Fatal(err)
	}
	wantAccess(t, unlocked, Writable, "~/app/file ~/data/file")
	wantAccess(t, unlocked, Readable, "~/app/.envrc ~/other/file")
}

func TestAPlanStaysLockedIfItWouldNeedOtherProtection(t *testing.T) {
	locked := lockedPlan(t)
	for name, change := range map[string]func(*fixture){
		"a new script":   func(f *fixture) { f.run.DirenvFiles = []string{app + "/bin/git"} },
		"no more filter": func(f *fixture) { f.run.Filter = nil },
	} {
		now := newFixture().edited(withFilterAndSecondFolder).edited(change).mustBuild(t)
		if _, err := locked.Unlock(now); err == nil {
			t.Errorf("it unlocks with %s", name)
		}
	}
}

func TestWhatARunningBoxCanBeShown(t *testing.T) {
	f := newFixture()
	f.Policy.Hide = rule("~/data/private")
	p := f.mustBuild(t)

	for name, want := range map[string]bool{
		"~/other": true, "~/data/file": true,
		"~/data": false, "~/app/out": false, "~/data/private": false, "~": false, "/": false,
		"~/.ssh/key": false, "~/.local": false, "~/.local/state/boxenv/x": false,
	} {
		target, err := f.Host.Tree.Resolve(path(name))
		if err != nil {
			t.Fatal(err)
		}
		if err := f.CheckShow(p, target); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
