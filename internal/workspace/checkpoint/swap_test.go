package checkpoint

import (
	"os"
	"path/filepath"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/git/gitfacts"
)

// A box can put a link in the place of a file or folder after the scan has checked it, and before it is opened.
func TestAScanFollowsNoNewLink(t *testing.T) {
	for name, withheld := range map[string]string{"notes": ".env", "docs": "private"} {
		for _, swapped := range []bool{false, true} {
			s := Store{Root: t.TempDir(), Dir: t.TempDir()}
			testkit.Sh(t, s.Root, `mkdir docs private; echo content | tee notes .env docs/a private/a`)
			root, err := os.OpenRoot(s.Root)
			testkit.Must(t, err)
			defer root.Close()

			info, err := root.Lstat(name)
			testkit.Must(t, err)
			if swapped {
				testkit.Must(t, root.Rename(name, "was"))
				testkit.Must(t, root.Symlink(withheld, name))
			}

			sc := s.newScanner(gitfacts.Facts{}, Coverage{}, &blobs{store: s})
			sc.earlier = &earlierNodes{}
			node := Node{Path: name, Mode: info.Mode()}
			if info.IsDir() {
				err = sc.visitFolder(root, name, info, node, inTree)
			} else {
				err = sc.readFile(root, name, info, &node)
			}

			saved, _ := os.ReadDir(s.blobDir())
			if (err != nil) != swapped || (len(saved) == 0) != swapped {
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
