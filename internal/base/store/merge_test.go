package store_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"boxenv/internal/base/testkit"

	"boxenv/internal/base/store"
)

func TestMergeReplacesNothing(t *testing.T) {
	cases := []struct {
		name          string
		merge         func(from, to string) error
		before, after files
	}{
		{"no source", store.Merge, files{"to/a": "1"}, files{"to/a": "1"}},
		{"no target", store.Merge, files{"from/a": "1"}, files{"to/a": "1"}},
		{
			"a name that is taken", store.Merge,
			files{"from/db": "1", "from/log": "2", "to/db": "3"},
			files{"from/db": "1", "to/log": "2", "to/db": "3"},
		},
		{
			"files that belong together", store.MergeSets,
			files{"from/db": "1", "from/log": "2", "from/sub/a": "4", "to/db": "3"},
			files{"from/db": "1", "from/log": "2", "to/sub/a": "4", "to/db": "3"},
		},
		{
			"a link in the target", store.Merge,
			files{"from/sub/a": "1", "to/sub": "-> ../other", "other/b": "2"},
			files{"from/sub/a": "1", "to/sub": "-> ../other", "other/b": "2"},
		},
		{
			"a link in the source", store.Merge,
			files{"from/sub": "-> ../other", "to/sub/a": "1", "other/b": "2"},
			files{"from/sub": "-> ../other", "to/sub/a": "1", "other/b": "2"},
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			dir := folderWith(t, c.before)
			testkit.Must(t, c.merge(dir+"/from", dir+"/to"))
			wantFiles(t, dir, c.after)
		})
	}
}

func TestMergeEmptiesAReadOnlyFolder(t *testing.T) {
	dir := folderWith(t, files{"from/a": "1", "to/b": "2"})
	testkit.Must(t, os.Chmod(dir+"/from", 0o500))
	testkit.Must(t, os.Chmod(dir+"/to", 0o500))
	testkit.Must(t, store.Merge(dir+"/from", dir+"/to"))
	wantFiles(t, dir, files{"to/a": "1", "to/b": "2"})
	if _, err := os.Stat(dir + "/from"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the emptied folder is left: %v", err)
	}
}

func TestAFailedMergeKeepsItsSource(t *testing.T) {
	before := files{"from/a": "1", "file": "2"}
	dir := folderWith(t, before)
	if store.Merge(dir+"/from", dir+"/file/to") == nil {
		t.Error("a merge to a path under a file reports no error")
	}
	wantFiles(t, dir, before)
}
