package checkpoint

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/git/gitfacts"
)

func TestPruningRule(t *testing.T) {
	s := Store{Root: t.TempDir(), Dir: t.TempDir()}
	var taken []*Checkpoint
	for i := range 55 {
		testkit.Must(t, os.WriteFile(filepath.Join(s.Root, "file"), []byte(strconv.Itoa(i*i*i)), 0o644))
		c, err := s.Take(t.Context(), gitfacts.Facts{}, Coverage{}, Checkpoint{Kind: BeforeRun})
		testkit.Must(t, err)
		taken = append(taken, c)
	}

	steps := []struct {
		days  int
		inUse []string
		want  int
	}{
		{days: 29, inUse: []string{taken[0].ID}, want: 51},
		{days: 29, want: 50},
		{days: 31, want: 1},
	}
	for _, step := range steps {
		testkit.Must(t, s.Prune(time.Now().AddDate(0, 0, step.days), step.inUse))

		kept, _, err := s.List()
		testkit.Must(t, err)
		if len(kept) != step.want || kept[0].ID != taken[54].ID {
			t.Errorf("after %d days, %d checkpoints are kept; want the newest %d", step.days, len(kept), step.want)
		}

		// Each has two blobs, the file and the list of files, and all share an empty list of indexes.
		blobs, err := os.ReadDir(s.blobDir())
		testkit.Must(t, err)
		if want := 2*step.want + 1; len(blobs) != want {
			t.Errorf("after %d days, %d blobs are kept; want %d", step.days, len(blobs), want)
		}
	}
}
