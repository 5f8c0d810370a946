package guard

import (
	"testing"

	"boxenv/internal/policy/sites"
)

func TestRulingsOnSites(t *testing.T) {
	good, evil := file(`{"tasks":["good"]}`), file(`{"tasks":["evil"]}`)
	other, respaced := file(`{"tasks":["other"]}`), file(`{ "tasks": ["good"] }`)
	for name, test := range map[string]struct {
		change siteChange
		want   ruling
	}{
		"something new to run": {siteChange{launch: good, was: good, now: evil}, askGit},
		"a new file":           {siteChange{launch: nothing, was: nothing, now: evil}, askGit},
		"a new link":           {siteChange{launch: good, was: good, now: link}, askGit},
		"only the layout":      {siteChange{launch: good, was: good, now: respaced}, passIt},
		"a removal":            {siteChange{launch: good, was: good, now: nothing}, passIt},
		"back to the launch's": {siteChange{launch: good, was: other, now: respaced}, passIt},
		"guard.allow": {
			siteChange{launch: good, was: good, now: evil, allowed: true, verdict: unreviewed},
			passIt,
		},
		"accepted before": {siteChange{launch: good, was: good, now: evil, verdict: accepted}, passIt},
		"held before":     {siteChange{launch: good, was: good, now: evil, verdict: unreviewed}, holdIt},
		"the user's edit": {siteChange{launch: good, was: good, now: other, hostOnly: true}, passIt},
		"the user's checkout of held": {
			siteChange{launch: good, was: good, now: evil, hostOnly: true, verdict: unreviewed},
			holdIt,
		},
	} {
		test.change.reading = sites.Sites{}.ReadingOf(".vscode/tasks.json")
		if got := test.change.rule(); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestWhichNamesAreAtSites(t *testing.T) {
	for name, test := range map[string]struct{ atSite, runs bool }{
		"src/main.go":                       {false, false},
		".github/workflows/ci.yml":          {false, false},
		".github":                           {false, false},
		"a/b/.github/hooks/c.json":          {true, true},
		".jj/repo/config.toml":              {true, true},
		"sub/.envrc":                        {true, true},
		".idea/notes.txt":                   {true, false},
		".idea/sub/.envrc":                  {true, true},
		".claude/worktrees/a/main.go":       {true, false},
		".claude/worktrees/a/.vscode/x.txt": {true, true},
	} {
		reading, atSite := sites.Sites{}.Finder().ReadingAt(name)
		runs := atSite && runsAnew(reading, nothing, file("x"))
		if atSite != test.atSite || runs != test.runs {
			t.Errorf("%s: at a site is %v, and runs is %v", name, atSite, runs)
		}
	}
}
