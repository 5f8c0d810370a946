package checkpoint

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"boxenv/internal/workspace/git/gitfacts"
)

func TestPruningRule(t *testing.T) {
	s := Store{Root: t.TempDir(), Dir: t.TempDir()}
	var taken []*Checkpoint
	for i := range 55 {
		if err := os.WriteFile(filepath.Join(s.Root, "file"), []byte(strconv.Itoa(i*i*i)), 0o644); err != nil {
			t.Fatal(err)
		}
		c, err := s.Take(t.Context(), gitfacts.Facts{}, Coverage{}, Checkpoint{Kind: BeforeRun})
		if err != nil {
			t.Fatal(err)
		}
		taken = append(taken, c)
	}
	for _, step := range []struct {
		days  time.Duration
		inUse []string
		want  int
	}{{29, []string{taken[0].ID}, 51}, {29, nil, 50}, {31, nil, 1}} {
		if err := s.Prune(time.Now().Add(step.days*24*time.Hour), step.inUse); err != nil {
			t.Fatal(err)
		}
		kept, _, _ := s.List()
		// Each has two blobs, the file and the list of files, and all share an empty list of indexes.
		if blobs, _ := os.ReadDir(s.blobPath("")); len(kept) != step.want || len(blobs) != 2*step.want+1 || kept[0].ID != taken[54].ID {
			t.Errorf("after %d days, %d checkpoints and %d blobs are kept; want %d", step.days, len(kept), len(blobs), step.want)
		}
	}
}
