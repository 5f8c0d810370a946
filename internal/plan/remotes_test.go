package plan

import (
	"slices"
	"strings"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
	"boxenv/internal/workspace/git/gitconfig"
)

func TestWhichRemotesGoThroughTheHost(t *testing.T) {
	const (
		ssh   = "git@github.com:a/b.git"
		https = "https://github.com/a/b.git"
	)
	token := func(f *fixture) { f.run.Keys = []string{"GH_TOKEN"} }
	helper := func(value string) func(*fixture) {
		return func(f *fixture) {
			f.Host.Env["HELPERS"] = app
			f.run.Routes[0].Settings = gitconfig.Config{{Key: "credential.https://a.test.helper", Value: value}}
		}
	}
	homesAt := func(own, others string) func(*fixture) {
		return func(f *fixture) {
			f.Host.Homes = hostfs.Homes{Own: own, Lookup: func(string) string { return others }}
		}
	}
	for name, test := range map[string]struct {
		url  string
		edit func(*fixture)
		want bool
	}{
		"ssh":                        {ssh, nil, true},
		"https":                      {https, nil, true},
		"a folder":                   {"/srv/b.git", nil, true},
		"a password":                 {"https://me:made-up@github.com/a/b.git", nil, false},
		"a token":                    {https, token, false},
		"a token, and ssh":           {ssh, token, true},
		"a granted key":              {ssh, func(f *fixture) { f.Policy.Read = rule("~/.ssh/key") }, false},
		"a folder in the project":    {app + "/b.git", nil, false},
		"a link into the project":    {"/srv/b.git", func(f *fixture) { f.write(files{"/srv": "-> ~/app"}) }, false},
		"one that a box has written": {"/srv/b.git", func(f *fixture) { f.Host.Exposed = []string{"/srv"} }, false},
		"a folder in the home":       {"~/b.git", homesAt("/srv", app), true},
		"a home in the project":      {"~/b.git", homesAt(app, "/srv"), false},
		"another user's home":        {"~made-up/b.git", homesAt(app, "/srv"), true},
		"that, in the project":       {"~made-up/b.git", homesAt("/srv", app), false},
		"a home that is not known":   {"~root/b.git", nil, false},
		"no network":                 {ssh, func(f *fixture) { f.Policy.Net = netrule.None }, false},
		"a helper of the user's":     {https, helper("!~/tools/helper"), true},
		"a helper in the project":    {https, helper("!$HOME/app/helper"), false},
		"that, by any variable":      {https, helper("!$HELPERS/helper"), false},
		"a variable that leads there": {
			ssh, func(f *fixture) { f.Host.Env["GIT_SSH_COMMAND"] = "ssh -F " + app + "/ssh" }, false,
		},
	} {
		f := newFixture()
		f.run.Routes = []gitconfig.Route{{Name: "origin", URL: test.url, Layout: f.run.Git.Layout}}
		p := f.edited(test.edit).mustBuild(t)

		usesHelper := slices.ContainsFunc(p.Mounts, func(m Mount) bool {
			return strings.Contains(string(m.Data), `vcs = "boxenv"`)
		})
		hasRoute := len(p.Routes) > 0
		if usesHelper != test.want || hasRoute != test.want {
			t.Errorf("%s: git uses the helper: %v; the routes are %v", name, usesHelper, p.Routes)
		}
	}
}
