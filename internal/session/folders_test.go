package session

import (
	"slices"
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

func TestSecondFolders(t *testing.T) {
	folder := func(path string) grant { return grant{path: path, isFolder: true} }
	repository := func(path string) grant { return grant{path, true, true} }
	for name, c := range map[string]struct {
		grants    []grant
		roots     []string
		uncovered []grant
	}{
		"in the project":           {grants: []grant{folder("/s/app/x"), {path: "/s/app/f"}}},
		"twice":                    {grants: []grant{folder("/n"), folder("/n")}, roots: []string{"/n"}},
		"in another":               {grants: []grant{folder("/n/x"), {path: "/n/f"}, folder("/n")}, roots: []string{"/n"}},
		"a name that starts alike": {grants: []grant{folder("/n"), folder("/n-2"), folder("/n/x")}, roots: []string{"/n", "/n-2"}},
		"a repository in a folder": {grants: []grant{repository("/n/r"), folder("/n")}, roots: []string{"/n", "/n/r"}},
		"a submodule":              {grants: []grant{repository("/r"), repository("/r/sub")}, roots: []string{"/r"}},
		"a file":                   {grants: []grant{{path: "/f"}}, uncovered: []grant{{path: "/f"}}},
		"around the project":       {grants: []grant{folder("/s"), folder("/s/lib")}, roots: []string{"/s/lib"}, uncovered: []grant{folder("/s")}},
	} {
		roots, uncovered := secondFolders(c.grants, []string{"/s/app"})
		if !slices.Equal(roots, c.roots) || !slices.Equal(uncovered, c.uncovered) {
			t.Errorf("%s: got %q and %v", name, roots, uncovered)
		}
	}
}

func TestLocalRemotes(t *testing.T) {
	for url, want := range map[string][]string{
		"/r/a.git/": {"/r/a.git"}, "file:///r/a.git": {"/r/a.git"}, "../a.git": {"/s/a.git"}, "~/a.git": {"/home/a.git"}, "./a:b": {"/s/app/a:b"},
		"git@example.com:a/b.git": nil, "https://example.com/a.git": nil,
	} {
		facts := gitfacts.Facts{Layout: gitdir.Layout{Root: "/s/app"}}
		facts.Config = []gitconfig.Setting{{Key: "remote.origin.url", Value: url}, {Key: "submodule.x.url", Value: "/other"}}
		if got := localRemotes(facts, "/home"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", url, got)
		}
	}
}
