package store_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"boxenv/internal/base/testkit"

	"boxenv/internal/base/store"
)

func TestPutKeepsTheOldFileIfItsSourceFails(t *testing.T) {
	for _, mode := range []fs.FileMode{0o644, fs.ModeSymlink} {
		dir := folderWith(t, files{"file": "old"})
		source := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(syscall.EIO))
		if err := store.Put(dir, "file", mode, source); !errors.Is(err, syscall.EIO) {
			t.Errorf("with the mode %v, got %v, want the source's error", mode, err)
		}
		wantFiles(t, dir, files{"file": "old"})
	}
}

func TestPutWritesFilesAndLinksAndClearsWhatAKillLeft(t *testing.T) {
	dir := folderWith(t, files{"bin/" + store.TempName: "half"})
	testkit.Must(t, os.Chmod(dir+"/bin", 0o500))
	testkit.Must(t, store.Put(dir, "bin/tool", 0o775, strings.NewReader("code")))
	testkit.Must(t, store.Put(dir, dir+"/new/link", fs.ModeSymlink, strings.NewReader("../bin/tool")))
	wantFiles(t, dir, files{"bin/tool": "code", "new/link": "-> ../bin/tool"})
	wantMode(t, dir+"/bin/tool", 0o775)
}

func TestPutWritesNothingOutsideItsTree(t *testing.T) {
	outside := folderWith(t, files{"file": "mine"})
	dir := folderWith(t, files{"folder": "-> " + outside, "file": "-> " + outside + "/file"})
	testkit.Must(t, store.Put(dir, "folder/file", 0o600, strings.NewReader("new")))
	testkit.Must(t, store.Put(dir, "file", 0o600, strings.NewReader("new")))
	if store.Put(dir, "../"+filepath.Base(outside)+"/file", 0o600, strings.NewReader("new")) == nil {
		t.Error("a path that leaves the tree is accepted")
	}
	wantFiles(t, dir, files{"folder/file": "new", "file": "new"})
	wantFiles(t, outside, files{"file": "mine"})
}

func TestPutMovesAsideWhatIsInItsWay(t *testing.T) {
	cases := []struct{ name, existing, written string }{
		{"a folder where a file goes", "path/file", "path"},
		{"a file where a folder goes", "path", "path/file"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			dir := folderWith(t, files{c.existing: "mine"})
			testkit.Must(t, store.Put(dir, c.written, 0o600, strings.NewReader("new")))
			aside, err := fs.Glob(os.DirFS(dir), "path.aside-*")
			if err != nil || len(aside) != 1 {
				t.Fatalf("what was moved aside is %q, %v", aside, err)
			}
			wantFiles(t, dir, files{c.written: "new", strings.Replace(c.existing, "path", aside[0], 1): "mine"})
		})
	}
}

func TestRestoreAccessOpensEveryFolderOnTheWay(t *testing.T) {
	top := folderWith(t, files{"a/b/file": "mine"})
	folders := []string{top + "/a/b", top + "/a", top}
	for _, dir := range folders {
		testkit.Must(t, os.Chmod(dir, 0o050))
	}
	testkit.Must(t, store.RestoreAccess(top, top+"/a/b/file"))
	for _, dir := range folders {
		wantMode(t, dir, 0o750)
	}
	wantMode(t, top+"/a/b/file", 0o600)
}
