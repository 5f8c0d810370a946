package checkpoint

import (
	"slices"
	"testing"

	"boxenv/internal/base/store"
	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/git/gitfacts"
)

func FuzzNodes(f *testing.F) {
	example := nodeList{
		{Path: "a\xff", Mode: 0o644, Hash: "ce01", Stamp: 1 << 60, InGit: true, Ignored: true},
		{Path: "b", LFS: true},
	}
	seed, _ := example.GobEncode()
	f.Add(seed)

	f.Fuzz(func(t *testing.T, data []byte) {
		var nodes, again nodeList
		if err := nodes.GobDecode(data); err != nil {
			return
		}
		data, _ = nodes.GobEncode()
		if err := again.GobDecode(data); err != nil || !slices.Equal(nodes, again) {
			t.Errorf("%v came back as %v: %v", nodes, again, err)
		}
	})
}

// The first stored format recorded no special bits, so a scan must not take one that was there all along for a change.
func TestAScanRecordsNoMoreThanItsBase(t *testing.T) {
	for _, wide := range []bool{true, false} {
		s := Store{Root: testkit.TempDir(t), Dir: t.TempDir()}
		testkit.Sh(t, s.Root, `mkdir shared`)
		taken, err := s.Take(t.Context(), gitfacts.Facts{}, Coverage{}, Checkpoint{Kind: BeforeRun})
		testkit.Must(t, err)
		head := taken.head()
		head.Wide = wide
		testkit.Must(t, store.Save(s.path(head.ID), formatVersion, head))
		testkit.Sh(t, s.Root, `chmod +t shared; echo new >file`)

		// The run's record is stored with the checkpoint, and has to come back with the same detail.
		base, err := s.Load(head.ID)
		testkit.Must(t, err)
		_, err = s.Record(t.Context(), gitfacts.Facts{}, base, nil)
		testkit.Must(t, err)
		base, err = s.Load(head.ID)
		testkit.Must(t, err)
		after, err := s.LoadAfter(base)
		testkit.Must(t, err)

		changes := after.Since(base).Under([]string{"shared"}).Files
		if (len(changes) > 0) != wide || after.detail != base.detail {
			t.Errorf("with Wide %t, the changes are %v, and the detail is %v", wide, changes, after.detail)
		}
	}
}
