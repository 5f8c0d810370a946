package checkpoint

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"boxenv/internal/base/hostfs"
)

func TestOnlyAFileThatHasLainStillIsQuiet(t *testing.T) {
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
		read time.Duration // after it was written
		want bool
	}{
		{"still", time.Hour, true}, {"still", time.Millisecond, false}, {"still", -time.Hour, false},
		{"edited", time.Hour, false}, {"gone/file", time.Hour, false}, {"unknown", time.Hour, false},
	} {
		if _, _, quiet := stillKnown(tree, nodes, written.Add(test.read)).find(test.path); quiet != test.want {
			t.Errorf("%+v: quiet is %v", test, quiet)
		}
	}
}
