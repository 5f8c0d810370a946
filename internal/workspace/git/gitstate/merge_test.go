package gitstate

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// state reads words such as main=1, HEAD=topic and staged:a=1. A digit stands for a hash.
func state(text string) State {
	s := State{Head: gitfacts.Symbolic + "refs/heads/main", Refs: gitfacts.Refs{}}
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, "=")
		hash := strings.Repeat(value, 40)
		path, staged := strings.CutPrefix(name, "staged:")
		switch {
		case staged:
			s.Index = append(s.Index, gitindex.Blob(path, hash))
		case name == "HEAD":
			s.Head = gitfacts.Symbolic + "refs/heads/" + value
		case strings.HasPrefix(name, "refs/"):
			s.Refs[name] = hash
		default:
			s.Refs["refs/heads/"+name] = hash
		}
	}
	return s
}

func TestMergeOfADraftsRepository(t *testing.T) {
	const base = "main=1 old=1 busy=1 "
	for name, test := range map[string]struct{ host, draft, want, conflicts string }{
		"a commit":              {base, base + "main=2", base + "main=2", ""},
		"a branch each":         {base + "mine=3", base + "new=2 HEAD=new", base + "mine=3 new=2 HEAD=new", ""},
		"a deleted branch":      {base, "main=1 busy=1", "main=1 busy=1", ""},
		"staged files":          {base + "staged:a=1", base + "staged:b=2", base + "staged:a=1 staged:b=2", ""},
		"a tracking ref":        {base, base + "refs/remotes/origin/main=2", base, ""},
		"a ref that is no hash": {base, base + "new=x", base, ""},
		"notes":                 {base, base + "refs/notes/commits=2", base + "refs/notes/commits=2", ""},
		"a replacement":         {base, base + "refs/replace/a=2", base, ""},
		"commits on both sides": {base + "main=3", base + "main=2", "", "refs/heads/main"},
		"two switches":          {base + "HEAD=old", base + "HEAD=new", "", "HEAD"},
		"one file staged twice": {base + "staged:a=1", base + "staged:a=2", "", "a"},
		"another tree's branch": {base, base + "busy=2", "", "refs/heads/busy"},
	} {
		host := state(test.host)
		host.Elsewhere = []string{gitfacts.Symbolic + "refs/heads/busy"}
		taken, _ := state(base).Taking(state(test.draft), true)
		got, c := host.Merge(state(base), taken)

		conflicts := strings.Join(slices.Concat(c.Refs, c.Staged, c.Busy), ";")
		if conflicts != test.conflicts {
			t.Errorf("%s: got the conflicts %q", name, c)
		}
		want := state(test.want)
		isWanted := got.Head == want.Head && maps.Equal(got.Refs, want.Refs) && len(got.Index) == len(want.Index)
		if test.conflicts == "" && !isWanted {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
