package checkpoint

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

// changes reads words such as a:1>2. A side is a content, / for a folder, or empty for nothing.
func changes(text string) (all []Change) {
	for word := range strings.FieldsSeq(text) {
		path, sides, _ := strings.Cut(word, ":")
		node := func(side string) Node {
			switch side {
			case "":
				return Node{}
			case "/":
				return Node{Path: path, Mode: fs.ModeDir}
			}
			return Node{Path: path, Hash: side}
		}
		before, after, _ := strings.Cut(sides, ">")
		all = append(all, Change{Path: path, Old: node(before), New: node(after)})
	}
	return all
}

func TestMergePaths(t *testing.T) {
	for name, test := range map[string]struct {
		draft, host, uncovered string
		resumed                bool
		writes, conflicts      string
	}{
		"the host has done nothing":       {draft: "a:1>2 b:>1 c:1>", writes: "a:1>2 b:>1 c:1>"},
		"other files":                     {draft: "a:1>2", host: "b:1>2", writes: "a:1>2"},
		"the same change":                 {draft: "a:1>2 b:1>", host: "a:1>2 b:1>"},
		"two edits":                       {draft: "a:1>2 b:1>2", host: "a:1>3", writes: "b:1>2", conflicts: "a"},
		"two new files":                   {draft: "a:>1", host: "a:>2", conflicts: "a"},
		"an edit of what is deleted":      {draft: "a:1>2", host: "a:1>", conflicts: "a"},
		"a deletion of what is edited":    {draft: "a:1>", host: "a:1>2", conflicts: "a"},
		"one new folder":                  {draft: "d:>/ d/a:>1", host: "d:>/ d/b:>1", writes: "d/a:>1"},
		"a folder that is a file by now":  {draft: "d/a:>1", host: "d:/>1", conflicts: "d/a"},
		"a file over the host's new one":  {draft: "d:/>1", host: "d/a:>1", conflicts: "d"},
		"a deleted folder that is in use": {draft: "d:/> d/a:1>", host: "d/b:>1", writes: "d/a:1>"},
		"a file over an emptied folder":   {draft: "d:/>1 d/a:1>", host: "d/a:1>", writes: "d:/>1"},
		"a folder that is ignored by now": {draft: "d/a:>1", uncovered: "d", conflicts: "d/a"},
		"an apply that was cut short":     {draft: "a:1>/", host: "a:1>", resumed: true, writes: "a:>/"},
		"an edit since then":              {draft: "a:1>2", host: "a:1>3", resumed: true, conflicts: "a"},
	} {
		uncovered := strings.Fields(test.uncovered)
		files, conflicts := mergePaths(changes(test.draft), changes(test.host), uncovered, test.resumed)

		// A plan has what is to be as the old side.
		want := Changes{Files: changes(test.writes)}.Reversed().Files
		if !slices.Equal(files, want) || strings.Join(conflicts, " ") != test.conflicts {
			t.Errorf("%s: writes %+v, with conflicts %q", name, files, conflicts)
		}
	}
}
