package git

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// state reads words such as main=1, HEAD=topic and staged:a=1. A digit stands for a hash.
func state(text string) State {
	s := State{Head: symbolic + "refs/heads/main", Refs: Refs{}}
	for word := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(word, "=")
		hash := strings.Repeat(value, 40)
		switch path, staged := strings.CutPrefix(name, "staged:"); {
		case staged:
			s.Index = append(s.Index, Blob(path, hash))
		case name == "HEAD":
			s.Head = symbolic + "refs/heads/" + value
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
		host, want := state(test.host), state(test.want)
		host.Elsewhere = []string{symbolic + "refs/heads/busy"}
		taken, _ := state(base).Taking(state(test.draft), true)
		got, c := host.Merge(state(base), taken)
		if strings.Join(slices.Concat(c.Refs, c.Staged, c.Busy), ";") != test.conflicts ||
			test.conflicts == "" && (got.Head != want.Head || !maps.Equal(got.Refs, want.Refs) || len(got.Index) != len(want.Index)) {
			t.Errorf("%s: got %+v, with conflicts %q", name, got, c)
		}
	}
}

func TestOverlapping(t *testing.T) {
	at := func(was, wasEnd, now, nowEnd int) hunk { return hunk{[2]int{was, wasEnd}, [2]int{now, nowEnd}} }
	ours := []hunk{at(1, 1, 1, 3), at(5, 6, 7, 8), at(9, 12, 11, 14)}
	for want, theirs := range map[string][]hunk{
		"": {at(3, 4, 0, 0)}, "7": {at(5, 6, 0, 0)}, "7, 11-13": {at(6, 9, 0, 0)}, "1-2, 11-13": {at(1, 2, 0, 0), at(10, 10, 0, 0)},
	} {
		if got := overlapping(ours, theirs); got != want {
			t.Errorf("%v: got %q, want %q", theirs, got, want)
		}
	}
}
