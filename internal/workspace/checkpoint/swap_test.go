package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"boxenv/internal/workspace/git/gitfacts"
)

// A box can put a link in the place of a file or folder between the scan's look at it and its opening.
func TestAScanFollowsNoNewLink(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, withheld := range map[string]string{"notes": ".env", "docs": "private"} {
		for _, swapped := range []bool{false, true} {
			s := Store{Root: t.TempDir(), Dir: t.TempDir()}
			for _, path := range []string{"notes", ".env", "docs/a", "private/a"} {
				must(os.MkdirAll(filepath.Dir(filepath.Join(s.Root, path)), 0o755))
				must(os.WriteFile(filepath.Join(s.Root, path), []byte("content"), 0o644))
			}
			root, err := os.OpenRoot(s.Root)
			must(err)
			defer root.Close()
			info, err := root.Lstat(name)
			must(err)
			if swapped {
				must(root.Rename(name, "was"))
				must(root.Symlink(withheld, name))
			}
			sc, node := s.newScanner(gitfacts.Facts{}, Coverage{}, &blobs{store: s}), Node{Path: name, Mode: info.Mode()}
			sc.known = &earlier{}
			if info.IsDir() {
				err = sc.visitDir(root, name, info, node, inTree)
			} else {
				err = sc.hash(root, name, info, &node)
			}
			if saved, _ := os.ReadDir(s.blobPath("")); (err != nil) != swapped || (len(saved) == 0) != swapped {
				t.Errorf("%s, swapped %t: saved %d files, with the error %v", name, swapped, len(saved), err)
			}
		}
	}
}

func TestACheckpointFollowsNoLinkToItsRoot(t *testing.T) {
	folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Fatal(err)
	}
	for root, works := range map[string]bool{folder: true, link: false} {
		s := Store{Root: root, Dir: t.TempDir()}
		if _, err := s.Scan(t.Context(), gitfacts.Facts{}, &Checkpoint{}); (err == nil) != works {
			t.Errorf("a checkpoint of %s gives %v", root, err)
		}
	}
}
