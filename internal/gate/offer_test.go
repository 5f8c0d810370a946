package gate

import (
	"strings"
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

func TestOffer(t *testing.T) {
	unpushed := gitfacts.Facts{
		Layout: gitdir.Layout{Root: "/app", Dir: "/app/.git"}, Branch: "main", Head: "1", Remote: "origin", Upstream: true, Unpushed: []gitfacts.Commit{{Hash: "1"}},
	}
	for name, c := range map[string]struct {
		change         func(*Case)
		beside, pushes bool
		advice         string
	}{
		"only a push":     {change: func(*Case) {}, pushes: true},
		"no upstream":     {change: func(c *Case) { c.Git.Upstream = false }, pushes: true},
		"a file too":      {change: func(c *Case) { c.Git.Changes = []gitfacts.Change{{Path: "a"}} }},
		"detached":        {change: func(c *Case) { c.Git.Branch = "" }},
		"a second folder": {change: func(c *Case) { c.Folders, c.Git.Pushed = []gitfacts.Facts{unpushed}, true }},
		"another run":     {change: func(*Case) {}, beside: true, advice: "another run"},
		"no remote":       {change: func(c *Case) { c.Git.Remote = "" }, advice: "no remote"},
		"no repository":   {change: func(c *Case) { c.Git = gitfacts.Facts{} }, advice: "no remote"},
	} {
		given := Case{Git: unpushed}
		c.change(&given)
		got := Offer(given, c.beside)
		if strings.ContainsRune(got.Keys, Push) != c.pushes || !strings.Contains(got.Advice, c.advice) || c.advice == "" && got.Advice != "" || got.Keys[0] != 'r' {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
