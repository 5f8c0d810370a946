package checkpoint_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
)

func TestPruningKeepsAllThatTheRemainingCheckpointsNeed(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo shared >notes`)
	old := f.take()
	atDraft := f.sh(showAll)
	base, err := f.store.Take(t.Context(), f.facts(), f.coverage, checkpoint.Checkpoint{Kind: checkpoint.DraftBase})
	testkit.Must(t, err)
	f.sh(`echo second >readme; git commit -qam second`)
	atNewest := f.sh(showAll)
	newest := f.take()

	testkit.Must(t, f.store.Prune(time.Now().AddDate(1, 0, 0), nil))
	if _, err := f.store.Load(old.ID); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a checkpoint that is a year old gives %v", err)
	}
	f.sh(`find . -mindepth 1 -delete`)
	f.restore(f.load(newest.ID))
	f.want(showAll, atNewest)
	f.restore(f.load(base.ID))
	f.want(showAll, atDraft)
}

func TestCheckpointsFollowARenamedProject(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo mine >notes`)
	before := f.sh(showAll)
	start := f.take()

	from, to := f.project.Root, f.project.Root+"-renamed"
	testkit.Must(t, os.Rename(from, to))
	renamed, err := project.At(f.project.Dirs, to)
	testkit.Must(t, err)
	move := project.Move{
		From: from, Identity: f.project.Identity(), Roots: []string{from}, Renames: hostfs.Renames{from: to},
	}
	for range 2 { // A move that was cut short is run again.
		testkit.Must(t, checkpoint.Follow(renamed, move))
	}

	f.store = checkpoint.Of(renamed, f.store.Git)
	f.sh(`find . -mindepth 1 -delete`)
	f.restore(f.load(start.ID))
	f.want(showAll, before)
}
