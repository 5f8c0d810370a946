package checkpoint

import (
	"strings"
	"testing"

	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitstate"
)

func TestWhatMovesAFingerprint(t *testing.T) {
	fingerprint := func(edit func(file *Change, repo *gitstate.State)) string {
		file := Change{"a", Node{Path: "a", Hash: "1"}, Node{Path: "a", Hash: "2"}}
		repo := gitstate.State{Head: "ref: refs/heads/main", Refs: gitfacts.Refs{"refs/heads/main": "1"}}
		edit(&file, &repo)
		var text strings.Builder
		Changes{Files: []Change{file}, Repos: []RepoChange{{New: repo}}}.Fingerprint(&text)
		return text.String()
	}
	for name, c := range map[string]struct {
		edit  func(*Change, *gitstate.State)
		moves bool
	}{
		"an edit":        {func(f *Change, _ *gitstate.State) { f.New.Hash = "3" }, true},
		"another result": {func(f *Change, _ *gitstate.State) { f.Old.Mode = 0o755 }, true},
		"a chmod":        {func(f *Change, _ *gitstate.State) { f.New.Mode = 0o755 }, true},
		"a deletion":     {func(f *Change, _ *gitstate.State) { f.New = Node{} }, true},
		"a new branch":   {func(_ *Change, r *gitstate.State) { r.Refs["refs/heads/mine"] = "1" }, true},
		"a switch":       {func(_ *Change, r *gitstate.State) { r.Head = "1" }, true},
		"staging":        {func(_ *Change, r *gitstate.State) { r.Index = gitindex.Index{{Path: "a"}} }, true},
		"a stash":        {func(_ *Change, r *gitstate.State) { r.Stash = []gitstate.Stash{{Hash: "1"}} }, true},
		"a touch":        {func(f *Change, _ *gitstate.State) { f.New.Stamp++ }, false},
		"a fetch":        {func(_ *Change, r *gitstate.State) { r.Refs["refs/remotes/origin/main"] = "2" }, false},
	} {
		if moved := fingerprint(c.edit) != fingerprint(func(*Change, *gitstate.State) {}); moved != c.moves {
			t.Errorf("%s: it moved: %v", name, moved)
		}
	}
}
