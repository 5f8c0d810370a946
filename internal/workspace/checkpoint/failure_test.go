package checkpoint_test

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/checkpoint"
)

func TestAFullDiskLeavesNoHalfCheckpoint(t *testing.T) {
	if testkit.RanInChild(t) {
		return
	}
	// The large file is committed, since a plain copy could be a reflink that takes no room.
	f := newFixture(t)
	f.sh(`seq 90000 >large; git add large; git commit -qm large`)
	err := testkit.OnFullDisk(t, room, func() error {
		_, err := f.tryTake()
		return err
	})
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v, want the disk's error", err)
	}
	if history := f.history(); len(history) > 0 {
		t.Errorf("%d checkpoints are listed", len(history))
	}

	before := f.sh(showAll)
	start := f.take()
	f.sh(`rm -rf large .git`)
	f.restore(start)
	f.want(showAll, before)
}

func TestAnUndoThatFillsTheDiskCanBeFinishedAndTakenBack(t *testing.T) {
	if testkit.RanInChild(t) {
		return
	}
	f := newFixture(t)
	f.sh(`echo mine >first; seq 90000 >large`)
	before := f.sh(showAll)
	start := f.take()
	f.sh(`echo agent | tee first large new`)
	after := f.sh(showAll)

	plan := f.plan(checkpoint.Job{Wanted: start})
	f.save(plan)
	err := testkit.OnFullDisk(t, room, func() error {
		_, _, err := plan.Carry(t.Context())
		return err
	})
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v, want the disk's error", err)
	}
	f.want(`cat first large`, "mine\nagent")
	interrupted := f.history().Last()
	if !interrupted.Unfinished {
		t.Fatal("the undo is not marked as unfinished")
	}

	undo := f.carry(f.plan(checkpoint.Job{Wanted: start, Resumed: f.load(interrupted.ID)}))
	f.want(showAll, before)
	if undo.Unfinished {
		t.Error("the undo is still marked as unfinished")
	}
	f.restore(undo)
	f.want(showAll, after)
}

func TestAnUndoThatCannotSaveChangesNothing(t *testing.T) {
	f := newFixture(t)
	start := f.take()
	f.sh(`echo only-copy >readme`)
	plan := f.plan(checkpoint.Job{Wanted: start})
	testkit.Must(t, os.RemoveAll(f.store.Dir))
	testkit.Must(t, os.WriteFile(f.store.Dir, nil, 0o600))
	if _, err := plan.Save(checkpoint.Checkpoint{Kind: checkpoint.BeforeUndo}); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("saving to a store that is a file gives %v", err)
	}
	f.want(`cat readme`, "only-copy")
}

func TestUndoSparesAFileThatChangedAfterItWasSaved(t *testing.T) {
	files := map[string]string{"kept by git": "readme", "kept by the checkpoint": "notes", "to be deleted": "new"}
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(`echo mine >notes`)
			start := f.take()
			f.sh(`echo agent >` + file)
			plan := f.plan(checkpoint.Job{Wanted: start})
			f.save(plan)
			f.sh(`echo just-typed >` + file)
			if _, _, err := plan.Carry(t.Context()); !errors.Is(err, checkpoint.ErrJustChanged) {
				t.Errorf("got %v, want ErrJustChanged", err)
			}
			f.want(`cat `+file, "just-typed")
		})
	}
}

func TestADamagedCopyIsNamedAndNotWritten(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo precious >notes`)
	start := f.take()
	testkit.Must(t, os.WriteFile(f.storedCopy("precious"), []byte("PRECIOUS\n"), 0o600))
	f.sh(`echo agent | tee notes readme`)
	plan := f.plan(checkpoint.Job{Wanted: start})
	if !slices.Equal(plan.Lacking, []string{"notes"}) {
		t.Errorf("what is lacking is %q, want notes", plan.Lacking)
	}
	f.carry(plan)
	f.want(`cat notes readme`, "agent\ncommitted")
}

func TestATruncatedCopyDoesNotSpoilTheNextCheckpoint(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo precious >notes`)
	f.take()
	testkit.Must(t, os.Truncate(f.storedCopy("precious"), 3))
	next := f.take()
	f.sh(`rm notes`)
	f.restore(next)
	f.want(`cat notes`, "precious")
}
