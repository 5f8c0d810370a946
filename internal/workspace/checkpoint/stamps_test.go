package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"boxenv/internal/base/hostfs"
)

func TestOnlyAFileThatHasLainStillCountsAsUnchanged(t *testing.T) {
	tree := t.TempDir()
	write := func(name, content string) (Node, time.Time) {
		if err := os.WriteFile(filepath.Join(tree, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		stamp := hostfs.StampOf(filepath.Join(tree, name))
		return Node{Path: name, Stamp: stamp.Sum()}, time.Unix(0, stamp.Changed)
	}
	still, written := write("still", "one")
	edited, _ := write("edited", "one")
	write("edited", "other")
	nodes := []Node{edited, {Path: "gone/file", Stamp: still.Stamp}, still}
	for _, test := range []struct {
		path string
		// read is how long after its writing the file was read.
		read time.Duration
		want bool
	}{
		{"still", time.Hour, true}, {"still", time.Millisecond, false}, {"still", -time.Hour, false},
		{"edited", time.Hour, false}, {"gone/file", time.Hour, false}, {"unknown", time.Hour, false},
	} {
		earlier := checkEarlier(tree, nodes, written.Add(test.read))
		if _, _, unchanged := earlier.find(test.path); unchanged != test.want {
			t.Errorf("%+v: unchanged is %v", test, unchanged)
		}
	}
}
