package patch_test

import (
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"testing"

	"boxenv/hooks"
	"boxenv/internal/base/testkit"
	"boxenv/internal/base/ui"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitstate"
	"boxenv/internal/workspace/patch"
)

// screen keeps the lines that a Printer prints.
type screen struct {
	ui.Console

	lines []string
}

func (s *screen) Show(_ ui.Kind, line string) { s.lines = append(s.lines, line) }

// edit returns the change of a file whose content stands in for its hash. An empty content means that there is no file.
func edit(path, was, now string) checkpoint.Change {
	change := checkpoint.Change{Path: path}
	if was != "" {
		change.Old = checkpoint.Node{Path: path, Mode: 0o644, Hash: was}
	}
	if now != "" {
		change.New = checkpoint.Node{Path: path, Mode: 0o644, Hash: now}
	}
	return change
}

func newFolder(path string) checkpoint.Change {
	return checkpoint.Change{Path: path, New: checkpoint.Node{Path: path, Mode: fs.ModeDir}}
}

func content(text string) patch.Side {
	return func(to io.Writer) error {
		_, err := io.WriteString(to, text)
		return err
	}
}

func printed(mask patch.Mask, changes checkpoint.Changes) string {
	var out screen
	printer := patch.Printer{UI: ui.UI{Console: &out}, Mask: mask}
	printer.Changes(changes, func(change checkpoint.Change) (before, after patch.Side) {
		return content(change.Old.Hash), content(change.New.Hash)
	})
	return strings.Join(out.lines, "\n")
}

func TestWhatADiffShowsOfAFile(t *testing.T) {
	mask := patch.Masking(hooks.Secrets(map[string]string{"A": "sk-0123456789", "LONG": "sk-0123456789-and-more"}))
	ignored := edit("local", "", "private\n")
	ignored.New.Ignored = true
	chmod := edit("tool", "same\n", "same\n")
	chmod.New.Mode = 0o755

	tests := []struct {
		change checkpoint.Change
		want   string
	}{
		{edit("a", "one\n", "two\n"), "modified a\n@@ -1,1 +1,1 @@\n-one\n+two"},
		{edit("a", "", "sk-0123456789-and-more\n"), "added a\n@@ -0,0 +1,1 @@\n+<the value of LONG>"},
		{edit("app/.env.local", "A=1\n", ""), "deleted app/.env.local\n(not shown, because it may hold secrets)"},
		{ignored, "added local\n(not shown, because git ignores it)"},
		{edit("a", "", "\x00"), "added a\n(binary)"},
		{edit("a", "", strings.Repeat("x", 1<<20+1)), "added a\n(not shown: it is too large, or cannot be read)"},
		{chmod, "modified tool (-rw-r--r-- is now -rwxr-xr-x)"},
		{newFolder("empty"), ""},
	}
	for _, test := range tests {
		if got := printed(mask, checkpoint.Changes{Files: []checkpoint.Change{test.change}}); got != test.want {
			t.Errorf("got\n%.200s\nwant\n%s", got, test.want)
		}
	}
}

// example has one change of each kind.
func example() checkpoint.Changes {
	return checkpoint.Changes{
		Files: []checkpoint.Change{
			edit("a", "one\n", "two\n"), newFolder("empty"), newFolder("src"), edit("src/new", "", "new\n"),
		},
		Moves: []checkpoint.Move{{Was: "data", Now: "old-data"}},
		Repos: []checkpoint.RepoChange{{
			Difference: gitstate.Difference{Refs: []string{"refs/heads/main"}, Index: true},
			New:        gitstate.State{Layout: gitdir.Layout{Dir: "/app/.git"}},
			Commits:    []gitfacts.Commit{{Hash: "0123456789", Subject: "Fix it", Author: "Ann"}},
		}},
	}
}

func TestWithoutAMaskOnlyNamesAreShown(t *testing.T) {
	const want = "changed branch main\nmoved data to old-data\nmodified a\nadded src/new"
	if got := printed(nil, example()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestChangesInWords(t *testing.T) {
	const summary = "2 files (1 added, 1 modified), the name of data and branch main"
	if got := patch.Summary(example()); got != summary {
		t.Errorf("the summary is %q", got)
	}

	lines := []string{
		"modified  a", "added     empty/", "added     src/new", "moved     data to old-data", "changed   branch main",
	}
	if got := patch.Lines(example()); !slices.Equal(got, lines) {
		t.Errorf("the lines are %q", got)
	}
}

func TestAListingCountsTheFilesThatItLeavesOut(t *testing.T) {
	changes := example()
	for i := range 500 {
		changes.Files = append(changes.Files, edit(strconv.Itoa(i), "", "new"))
	}

	listing := patch.List(changes)
	if len(listing.Files) != 500 || listing.More != 2 || !slices.Equal(listing.Git, []string{"branch main"}) {
		t.Errorf("it lists %d files and %q, with %d more", len(listing.Files), listing.Git, listing.More)
	}
}

func TestALinkOnDiskIsShownAndNotFollowed(t *testing.T) {
	dir := testkit.TempDir(t)
	testkit.Sh(t, dir, `echo private >secret; ln -s secret link`)

	for path, want := range map[string]string{"link": "secret", "secret": "private\n", "absent": ""} {
		var got strings.Builder
		testkit.Must(t, patch.OnDisk(dir, path)(&got))
		if got.String() != want {
			t.Errorf("%s shows as %q, want %q", path, got.String(), want)
		}
	}
}

func TestALoginInAURLIsMaskedButACommandIsNot(t *testing.T) {
	mask := patch.Printer{Mask: patch.Masking(nil)}.WithoutPasswords().Mask
	if got := mask("https://ann:secret@example.com/x"); got != "https://<login>@example.com/x" {
		t.Errorf("the URL shows as %s", got)
	}
	if url := "https://$(run)@example.com/x"; mask(url) != url {
		t.Errorf("the command is hidden in %s", mask(url))
	}
}
