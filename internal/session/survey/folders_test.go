package survey

import (
	"slices"
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

func file(path string) grant       { return grant{path: path} }
func folder(path string) grant     { return grant{path: path, isFolder: true} }
func repository(path string) grant { return grant{path: path, isFolder: true, hasGit: true} }

func TestSecondFolders(t *testing.T) {
	for name, test := range map[string]struct {
		grants      []grant
		roots       []string
		unprotected []grant
	}{
		"in the project": {grants: []grant{folder("/s/app/x"), file("/s/app/f")}},
		"twice":          {grants: []grant{folder("/n"), folder("/n")}, roots: []string{"/n"}},
		"in another":     {grants: []grant{folder("/n/x"), file("/n/f"), folder("/n")}, roots: []string{"/n"}},
		"a name that starts alike": {
			grants: []grant{folder("/n"), folder("/n-2"), folder("/n/x")},
			roots:  []string{"/n", "/n-2"},
		},
		"a repository in a folder": {grants: []grant{repository("/n/r"), folder("/n")}, roots: []string{"/n", "/n/r"}},
		"a submodule":              {grants: []grant{repository("/r"), repository("/r/sub")}, roots: []string{"/r"}},
		"a file":                   {grants: []grant{file("/f")}, unprotected: []grant{file("/f")}},
		"around the project": {
			grants:      []grant{folder("/s"), folder("/s/lib")},
			roots:       []string{"/s/lib"},
			unprotected: []grant{folder("/s")},
		},
	} {
		roots, unprotected := secondFolders(test.grants, []string{"/s/app"})
		if !slices.Equal(roots, test.roots) || !slices.Equal(unprotected, test.unprotected) {
			t.Errorf("%s: got %q and %v", name, roots, unprotected)
		}
	}
}

func TestLocalRemotes(t *testing.T) {
	for url, want := range map[string][]string{
		"/r/a.git/":                 {"/r/a.git"},
		"file:///r/a.git":           {"/r/a.git"},
		"../a.git":                  {"/s/a.git"},
		"~/a.git":                   {"/home/a.git"},
		"./a:b":                     {"/s/app/a:b"},
		"git@example.com:a/b.git":   nil,
		"https://example.com/a.git": nil,
	} {
		facts := gitfacts.Facts{Layout: gitdir.Layout{Root: "/s/app"}}
		facts.Config = []gitconfig.Setting{
			{Key: "remote.origin.url", Value: url},
			{Key: "submodule.x.url", Value: "/other"},
		}
		if got := localRemotes(facts, "/home"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", url, got)
		}
	}
}
