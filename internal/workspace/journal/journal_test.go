package journal

import (
	"slices"
	"testing"

	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

func TestWhoseEntryItIs(t *testing.T) {
	app := project.Project{Root: "/app", Git: gitdir.Layout{Root: "/app", Dir: "/app/.git", Common: "/app/.git"}}
	other := project.Project{Root: "/app2"}
	readable := &Entry{record: record{Project: app}}
	damaged := &Entry{dir: "/runs/20260101-120000.000-" + app.ID() + "-123"}
	for name, test := range map[string]struct {
		run     *Entry
		dir, id string
		want    bool
	}{
		"its own project":                 {readable, "/app/src", app.ID(), true},
		"another worktree of it":          {readable, "/tree", app.ID(), true},
		"its folder, with .git falsified": {readable, "/app/src", other.ID(), true},
		"another project":                 {readable, "/app2", other.ID(), false},
		"damaged, and its own":            {damaged, "/app", app.ID(), true},
		"damaged, and another's":          {damaged, "/app2", other.ID(), false},
		"damaged, and nobody's":           {&Entry{dir: "/runs/20260101-120000.000-123"}, "/app2", other.ID(), true},
	} {
		if got := test.run.concerns(test.dir, test.id); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhenARunMustStop(t *testing.T) {
	for name, test := range map[string]struct {
		held []guard.Item
		want bool
	}{
		"nothing":               {nil, false},
		"as many as may be":     {make([]guard.Item, maxHeld), false},
		"one more":              {make([]guard.Item, maxHeld+1), true},
		"one of git's controls": {[]guard.Item{{}, {Stops: true}}, true},
	} {
		if got := mustStop(test.held); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhichMovesStayDoubted(t *testing.T) {
	const ref = "refs/remotes/origin/main"
	moves := []gitinspect.Move{{Repository: "/app/.git", Ref: ref, From: "old", To: "new"}}
	for name, test := range map[string]struct {
		edit func(*gitinspect.Doubts, *gitfacts.Facts)
		want bool
	}{
		"nothing has happened":   {func(*gitinspect.Doubts, *gitfacts.Facts) {}, true},
		"the remote confirms it": {func(_ *gitinspect.Doubts, f *gitfacts.Facts) { f.Confirmed = []string{"new"} }, false},
		"it confirms another":    {func(_ *gitinspect.Doubts, f *gitfacts.Facts) { f.Confirmed = []string{"old"} }, true},
		"a fetch has moved on":   {func(_ *gitinspect.Doubts, f *gitfacts.Facts) { f.Refs[ref] = "newer" }, false},
		"a box may have moved on": {
			func(d *gitinspect.Doubts, f *gitfacts.Facts) {
				f.Refs[ref], d.Running = "newer", make([]map[string]gitfacts.Refs, 1)
			}, true,
		},
		"git could not be read":  {func(_ *gitinspect.Doubts, f *gitfacts.Facts) { f.Refs, f.Complete = nil, false }, true},
		"another repository":     {func(_ *gitinspect.Doubts, f *gitfacts.Facts) { f.Refs, f.Layout.Common = nil, "/lib/.git" }, true},
		"it was noted meanwhile": {func(d *gitinspect.Doubts, f *gitfacts.Facts) { d.Moves, f.Confirmed = nil, []string{"new"} }, true},
	} {
		doubts := gitinspect.Doubts{Moves: moves}
		facts := gitfacts.Facts{Layout: gitdir.Layout{Dir: "/app/.git", Common: "/app/.git"}, Complete: true, Refs: gitfacts.Refs{ref: "new"}}
		test.edit(&doubts, &facts)
		if got := len(stillDoubted(slices.Clone(moves), doubts, facts)) == 1; got != test.want {
			t.Errorf("%s: doubted is %v", name, got)
		}
	}
}
