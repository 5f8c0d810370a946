package gitversions

import (
	"slices"
	"strings"
	"testing"

	"boxenv/internal/workspace/git/gitindex"
)

func TestParseRawDiff(t *testing.T) {
	a, b, c := strings.Repeat("a", 40), strings.Repeat("b", 40), strings.Repeat("c", 40)
	zero := strings.Repeat("0", 40)
	out := strings.Join([]string{
		a + " " + b + " " + c, "", "::100644 100644 100755 " + a + " " + b + " " + c + " MM", "merged",
		b + " " + c, "\n:100644 000000 " + a + " " + zero + " D", "removed",
		":100644 100644 " + a + " " + b + " M", "unwanted",
		":000000 160000 " + zero + " " + b + " A", "lib",
		":000000 100644 " + zero + " " + b + " A", a, // A file may be named like a commit.
		c + " ", "\n:000000 120000 " + zero + " " + a + " A", ":odd name", "",
	}, "\x00")
	entries, roots := parseRawDiff(out, func(path string) bool { return path != "unwanted" && path != "lib" })
	want := []gitindex.Entry{
		{Mode: gitindex.ModeProgram, Hash: c, Path: "merged"}, {Mode: gitindex.ModeSubmodule, Hash: b, Path: "lib"},
		{Mode: gitindex.ModeFile, Hash: b, Path: a}, {Mode: gitindex.ModeSymlink, Hash: a, Path: ":odd name"},
	}
	if !slices.Equal(entries, want) || !slices.Equal(roots, []string{c}) {
		t.Errorf("got %v and the roots %v", entries, roots)
	}
}
