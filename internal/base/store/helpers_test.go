package store_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"
)

// files maps the path of each file in a folder to its content. A link's content is "-> " and its target.
type files map[string]string

// folderWith returns the canonical path of a new folder that contains the given files.
func folderWith(t *testing.T, content files) string {
	t.Helper()
	dir := testkit.TempDir(t)
	for name, text := range content {
		path := filepath.Join(dir, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			testkit.Must(t, os.Symlink(target, path))
		} else {
			testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return dir
}

func filesIn(t *testing.T, dir string) files {
	t.Helper()
	found := files{}
	testkit.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(path)
			found[name] = "-> " + target
			return err
		}
		data, err := os.ReadFile(path)
		found[name] = string(data)
		return err
	}))
	return found
}

// wantFiles checks that a folder contains these files and no others, and so no temporary file either.
func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	if got := filesIn(t, dir); !maps.Equal(got, want) {
		t.Errorf("the folder holds %.80q, want %.80q", got, want)
	}
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	testkit.Must(t, err)
	if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has the mode %v, want %v", path, got, want)
	}
}
