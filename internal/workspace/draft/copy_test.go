package draft

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"
)

func TestACopyIsLikeItsTree(t *testing.T) {
	tree, layer := t.TempDir(), t.TempDir()
	testkit.Sh(t, tree, `mkdir -p a/shut empty; echo one >a/shut/file; ln a/shut/file twin; ln -s /nowhere link
		mkfifo pipe; touch none
		echo start >image; truncate -s 20M image; echo middle >>image; truncate -s 40M image
		chmod 751 twin; chmod 2775 a; chmod 555 a/shut; touch -h -d 2001-02-03 link a twin`)
	if err := copyTree(t.Context(), tree, layer); err != nil {
		t.Fatal(err)
	}
	const list = `find . -printf '%p %M %n %T@ %l\n' | sort; cksum image twin none; chmod 755 a/shut`
	if want, got := testkit.Sh(t, tree, list), testkit.Sh(t, layer, list); got != want {
		t.Errorf("the copy has\n%s\nand the tree\n%s", got, want)
	}
	if large := testkit.Sh(t, layer, `find image -printf '%k' | awk '$1 > 10000'`); large != "" {
		t.Errorf("the holes were filled, to %s KiB", large)
	}
}

// A box that is running can put a link in the place of a file or folder that the copier has just checked.
func TestACopyFollowsNoNewLink(t *testing.T) {
	outside := t.TempDir()
	testkit.Sh(t, outside, `echo private >file`)
	for _, c := range []struct{ name, link string }{
		{"folder", ""}, {"folder", outside}, {"folder", "hidden"},
		{"file", ""}, {"file", outside + "/file"}, {"file", "hidden/file"},
	} {
		tree, layer := t.TempDir(), t.TempDir()
		testkit.Sh(t, tree, `mkdir folder hidden; echo own | tee file folder/file; echo private >hidden/file`)
		root, err := os.OpenRoot(tree)
		if err != nil {
			t.Fatal(err)
		}
		info, err := root.Lstat(c.name)
		if err != nil {
			t.Fatal(err)
		}
		want := "own"
		if c.link != "" {
			testkit.Sh(t, tree, "mv "+c.name+" was; ln -s "+c.link+" "+c.name)
			want = ""
		}
		err = copier{}.copyContent(t.Context(), root, c.name, filepath.Join(layer, c.name), info)
		root.Close()
		if got := testkit.Sh(t, layer, `find . -type f -exec cat {} +`); strings.TrimSpace(got) != want {
			t.Errorf("%v: the copy contains %q, with the error %v", c, got, err)
		}
	}
}

func TestATicketIsOnlyASmallFile(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/real", Ticket{Machine: "builder"}.Encode(), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Sh(t, dir, `ln -s real link; mkfifo pipe; cp real huge; head -c 100000 /dev/zero | tr '\0' ' ' >>huge`)
	for name, works := range map[string]bool{"real": true, "link": false, "pipe": false, "huge": false} {
		ticket, err := loadTicket(filepath.Join(dir, name))
		if (err == nil) != works || (ticket.Machine == "builder") != works {
			t.Errorf("%s gives %v, %v", name, ticket, err)
		}
	}
}
