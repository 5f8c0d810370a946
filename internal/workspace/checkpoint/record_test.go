package checkpoint_test

import (
	"slices"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/checkpoint"
)

// recordRun runs a script between a checkpoint and its record. It returns the job that takes back only that run.
func (f *fixture) recordRun(script string) checkpoint.Job {
	f.t.Helper()
	start := f.take()
	f.sh(script)
	_, err := f.store.Record(f.t.Context(), f.facts(), start, nil)
	testkit.Must(f.t, err)
	start = f.load(start.ID)
	end, err := f.store.LoadAfter(start)
	testkit.Must(f.t, err)
	return checkpoint.Job{Wanted: start, Base: end}
}

func TestUndoOfOneRunKeepsLaterEdits(t *testing.T) {
	f := newFixture(t)
	job := f.recordRun(`sed -i 1s/.*/agent/ src/lines; echo agent >new; rm readme`)
	f.sh(`sed -i 9s/.*/mine/ src/lines; echo mine >later`)
	f.carry(f.plan(job))
	f.want(`ls; cat readme later; sed -n '1p;9p' src/lines`, "later\nreadme\nsrc\ncommitted\nmine\n1\nmine")
}

func TestUndoOfOneRunKeepsLaterCommits(t *testing.T) {
	f := newFixture(t)
	job := f.recordRun(`echo agent >readme; git commit -qam agent`)
	f.sh(`echo mine >later; git add later; git commit -qm mine`)
	f.carry(f.plan(job))
	f.want(`git log --format=%s; git status --short; cat readme later`,
		"Take back\nmine\nagent\nfirst\ncommitted\nmine")
}

func TestUndoOfOneRunStopsAtALaterEditOfTheSameLine(t *testing.T) {
	f := newFixture(t)
	job := f.recordRun(`sed -i 1s/.*/agent/ src/lines`)
	f.sh(`sed -i 1s/.*/mine/ src/lines`)
	before := f.sh(showAll)
	if overlaps := f.plan(job).Overlaps; len(overlaps) != 1 || overlaps[0].Name != "src/lines" {
		t.Errorf("the overlaps are %v, want src/lines", overlaps)
	}
	f.want(showAll, before)
}

func TestAnEditWithTheOldSizeAndTimeIsSeen(t *testing.T) {
	f := newFixture(t)
	f.sh(`touch -d 2001-02-03 readme; git update-index --refresh`)
	start := f.take()
	if !f.store.Untouched(start) {
		t.Error("a tree that nothing has written counts as touched")
	}
	f.sh(`echo COMMITTED >readme; touch -d 2001-02-03 readme`)
	if f.store.Untouched(start) {
		t.Error("the edited tree counts as untouched")
	}
	now, err := f.store.Scan(t.Context(), f.facts(), start)
	testkit.Must(t, err)
	var changed []string
	for _, change := range now.Since(start).Files {
		changed = append(changed, change.Path)
	}
	if !slices.Equal(changed, []string{"readme"}) {
		t.Errorf("the changed files are %q, want readme", changed)
	}

	edited := f.take()
	f.sh(`rm readme`)
	f.restore(edited)
	f.want(`cat readme`, "COMMITTED")
}
