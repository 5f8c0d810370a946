package notify

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
)

func TestAWatcherSeesAFileAppearInANewFolder(t *testing.T) {
	path := filepath.Join(testkit.TempDir(t), "a/b/file")
	watcher, err := New()
	testkit.Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()

	time.AfterFunc(20*time.Millisecond, func() {
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // If either fails, the file is not seen.
		_ = os.WriteFile(path, nil, 0o600)
	})
	seen := false
	err = watcher.Run(ctx, 0, func() ([]string, error) {
		if _, err := os.Lstat(path); err == nil {
			seen = true
			cancel()
		}
		return []string{path}, nil
	})
	testkit.Must(t, err)
	if !seen {
		t.Error("the file was not seen")
	}
}

func TestATreeReportsWantedFilesInNewFoldersThatItDoesNotSkip(t *testing.T) {
	root := testkit.TempDir(t)
	tree := NewTree(Area{
		Roots:  func() []string { return []string{root} },
		Wanted: func(path string) bool { return filepath.Base(path) == "wanted" },
		Reach: func(dir string, _ Reach) Reach {
			if filepath.Base(dir) == "skipped" {
				return Skip
			}
			return Spare
		},
	})
	defer tree.Close()
	if found := tree.Scan(t.Context()); len(found) > 0 {
		t.Fatalf("an empty folder has %v", found)
	}

	testkit.Sh(t, root, "mkdir -p a/b skipped; touch a/b/wanted a/b/other skipped/wanted")
	want := []Change{{Path: root + "/a/b/wanted", Reach: Spare}}
	if got := tree.Changed(t.Context()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
