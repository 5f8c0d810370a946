package plan

import (
	"slices"
	"strings"
	"testing"

	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/gitfs/gitrules"
)

func mustBuild(t *testing.T, s Inputs, r Run) Plan {
	t.Helper()
	p, err := Build(s, r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestALockedPlan(t *testing.T) {
	s, writable := machine(t)
	s.Policy.Write, writable.Filter = rule("~/data"), &gitrules.Rules{Served: []string{app + "/.git"}}
	run := writable
	run.Writable, run.Locked = false, true
	locked := mustBuild(t, s, run)
	if want := []string{app, app + "/.git", home + "/data"}; !slices.Equal(locked.Locked, want) || len(locked.Exposed())+len(locked.Filtered) > 0 {
		t.Errorf("it can unlock %q, and writes %q", locked.Locked, locked.Exposed())
	}
	open, err := locked.Showing(home + "/other").Unlock(mustBuild(t, s, writable))
	for name, want := range map[string]Access{"~/app/file": Writable, "~/data/file": Writable, "~/app/.envrc": Readable, "~/other/file": Readable} {
		if got, _ := open.Access(path(name)); got != want || err != nil {
			t.Errorf("%s is %s: %v", name, got, err)
		}
	}
	for name, change := range map[string]func(*Run){
		"a new script":   func(r *Run) { r.DirenvFiles = []string{app + "/bin/git"} },
		"no more filter": func(r *Run) { r.Filter = nil },
	} {
		now := writable
		change(&now)
		if _, err := locked.Unlock(mustBuild(t, s, now)); err == nil {
			t.Errorf("it unlocks with %s", name)
		}
	}
}

func TestWhatARunningBoxCanBeShown(t *testing.T) {
	s, run := machine(t)
	s.Policy.Hide = rule("~/data/private")
	p := mustBuild(t, s, run)
	for name, want := range map[string]bool{
		"~/other": true, "~/data/file": true, "~/data": false, "~/app/out": false, "~/data/private": false,
		"~": false, "/": false, "~/.ssh/key": false, "~/.local": false, "~/.local/state/boxenv/x": false,
	} {
		target, err := s.Host.Tree.Resolve(path(name))
		if err != nil || (s.CheckShow(p, target) == nil) != want {
			t.Errorf("%s: %v, %v", name, err, s.CheckShow(p, target))
		}
	}
}

func TestWhichRemotesGoThroughTheHost(t *testing.T) {
	const ssh, https = "git@github.com:a/b.git", "https://github.com/a/b.git"
	same := func(*Inputs, *Run) {}
	helper := func(value string) func(*Inputs, *Run) {
		return func(_ *Inputs, r *Run) {
			r.Routes[0].Settings = gitconfig.Config{{Key: "credential.https://a.test.helper", Value: value}}
		}
	}
	for name, c := range map[string]struct {
		url  string
		edit func(*Inputs, *Run)
		want bool
	}{
		"ssh":                         {ssh, same, true},
		"https":                       {https, same, true},
		"a folder":                    {"/srv/b.git", same, true},
		"a password":                  {"https://me:made-up@github.com/a/b.git", same, false},
		"a token":                     {https, func(_ *Inputs, r *Run) { r.Keys = []string{"GH_TOKEN"} }, false},
		"a token, and ssh":            {ssh, func(_ *Inputs, r *Run) { r.Keys = []string{"GH_TOKEN"} }, true},
		"a granted key":               {ssh, func(s *Inputs, _ *Run) { s.Policy.Read = rule("~/.ssh/key") }, false},
		"a folder in the project":     {app + "/b.git", same, false},
		"one that a box has written":  {"/srv/b.git", func(s *Inputs, _ *Run) { s.Host.Exposed = []string{"/srv"} }, false},
		"no network":                  {ssh, func(s *Inputs, _ *Run) { s.Policy.Net = policy.NetNone }, false},
		"a helper of the user's":      {https, helper("!~/tools/helper"), true},
		"a helper in the project":     {https, helper("!$HOME/app/helper"), false},
		"a variable that leads there": {ssh, func(s *Inputs, _ *Run) { s.Host.Env["GIT_SSH_COMMAND"] = "ssh -F " + app + "/ssh" }, false},
	} {
		s, run := machine(t)
		run.Routes = []gitconfig.Route{{Name: "origin", URL: c.url, Layout: run.Git.Layout}}
		c.edit(&s, &run)
		p := mustBuild(t, s, run)
		sends := slices.ContainsFunc(p.Mounts, func(m Mount) bool { return strings.Contains(string(m.Data), `vcs = "boxenv"`) })
		if sends != c.want || len(p.Routes) > 0 != c.want {
			t.Errorf("%s: got %v", name, sends)
		}
	}
}
