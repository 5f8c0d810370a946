package checkpoint

import (
	"slices"
	"testing"
)

func FuzzNodes(f *testing.F) {
	seed, _ := nodeList{{Path: "a\xff", Mode: 0o644, Hash: "ce01", Stamp: 1 << 60, InGit: true, Ignored: true}, {Path: "b", LFS: true}}.GobEncode()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var nodes, again nodeList
		if nodes.GobDecode(data) != nil {
			return
		}
		data, _ = nodes.GobEncode()
		if err := again.GobDecode(data); err != nil || !slices.Equal(nodes, again) {
			t.Errorf("%v came back as %v: %v", nodes, again, err)
		}
	})
}
