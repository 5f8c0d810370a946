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
	atNew := gitfacts.Refs{ref: "new"}
	atNewer := gitfacts.Refs{ref: "newer"}

	tests := map[string]struct {
		refs        gitfacts.Refs
		confirmed   []string
		running     int
		unreadable  bool
		otherRepo   bool
		notedLater  bool
		wantDoubted bool
	}{
		"nothing has happened":    {refs: atNew, wantDoubted: true},
		"the remote confirms it":  {refs: atNew, confirmed: []string{"new"}},
		"it confirms another":     {refs: atNew, confirmed: []string{"old"}, wantDoubted: true},
		"a fetch has moved on":    {refs: atNewer},
		"a box may have moved on": {refs: atNewer, running: 1, wantDoubted: true},
		"git could not be read":   {unreadable: true, wantDoubted: true},
		"another repository":      {otherRepo: true, wantDoubted: true},
		"it was noted meanwhile":  {refs: atNew, confirmed: []string{"new"}, notedLater: true, wantDoubted: true},
	}
	for name, test := range tests {
		doubts := gitinspect.Doubts{Moves: moves, Running: make([]map[string]gitfacts.Refs, test.running)}
		if test.notedLater {
			doubts.Moves = nil
		}
		facts := gitfacts.Facts{
			Layout:    gitdir.Layout{Dir: "/app/.git", Common: "/app/.git"},
			Complete:  !test.unreadable,
			Refs:      test.refs,
			Confirmed: test.confirmed,
		}
		if test.otherRepo {
			facts.Layout.Common = "/lib/.git"
		}

		isDoubted := len(stillDoubted(slices.Clone(moves), doubts, facts)) == 1
		if isDoubted != test.wantDoubted {
			t.Errorf("%s: doubted is %v", name, isDoubted)
		}
	}
}
