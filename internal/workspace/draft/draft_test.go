package draft_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/testkit"
	"boxenv/internal/project"
	"boxenv/internal/workspace/draft"
)

func (f *fixture) wantDrafts(want ...string) {
	f.t.Helper()
	all, err := draft.List(f.project)
	var names []string
	for _, d := range all {
		names = append(names, d.Name)
	}
	if err != nil || !slices.Equal(names, want) {
		f.t.Errorf("the drafts are %q, with the error %v; want %q", names, err, want)
	}
}

func TestANameCannotLeadOutOfTheDrafts(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"..", ".", "../other", "a/b", "-x", strings.Repeat("a", 65)} {
		if _, err := draft.Open(f.project, name); !errors.Is(err, draft.ErrBadName) {
			t.Errorf("%q gives %v", name, err)
		}
	}
	f.openNew("fix_1.2-b")
}

func TestADraftHasOneUserAtATime(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	if _, err := draft.Open(f.project, "work"); !errors.Is(err, draft.ErrBusy) {
		t.Errorf("a second Open gives %v", err)
	}
	if err := draft.CheckIdle(f.project); !errors.Is(err, draft.ErrBusy) {
		t.Errorf("CheckIdle gives %v", err)
	}
	d.Close()
	testkit.Must(t, draft.CheckIdle(f.project))
	again, err := draft.Open(f.project, "work")
	testkit.Must(t, err)
	again.Close()
}

// A name that counted as free would be given to Create, which deletes whatever has it.
func TestADraftWhoseRecordIsLostKeepsItsNameAndItsFiles(t *testing.T) {
	for _, damage := range []string{"rm ../draft", "truncate -s 9 ../draft"} {
		t.Run(damage, func(t *testing.T) {
			f := newFixture(t)
			d := f.newCopy("1")
			f.sh(d.Files(), "echo only-copy >new; "+damage)
			d.Close()
			_, err := draft.List(f.project)
			if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), d.Files()) {
				t.Errorf("listing should say where the files are, but gives %v", err)
			}
			f.openNew("2")
			if next := f.newCopy(""); next.Name != "3" {
				t.Errorf("with 1 damaged and 2 in use, the next draft is %s", next.Name)
			}
			f.want(d.Files(), "cat new", "only-copy")
		})
	}
}

func TestAFullDiskLeavesNoHalfDraft(t *testing.T) {
	if testkit.RanInChild(t) {
		return
	}
	f := newFixture(t)
	// No checkpoint covers the cache, so only the draft's copy needs room for it.
	f.sh(f.project.Root, `mkdir cache; seq 90000 >cache/large`)
	before := f.sh(f.project.Root, showAll)
	d := f.openNew("work")
	err := testkit.OnFullDisk(t, 64<<10, func() error { return f.create(d, false) })
	if err != nil { // On a file system with reflinks the copy takes no room, and has to be whole at once.
		if !errors.Is(err, syscall.EFBIG) {
			t.Errorf("got %v, want the disk's error", err)
		}
		f.wantDrafts()
		f.want(f.project.State(), `find . -name large`, "")
		testkit.Must(t, f.create(d, false))
	}
	f.want(d.Files(), showAll, before)
	f.want(f.project.Root, showAll, before)
}

func TestNoDraftStartsWithoutItsCheckpoint(t *testing.T) {
	f := newFixture(t)
	testkit.Must(t, store.Write(f.checkpoints.Dir, nil, 0o600))
	if err := f.create(f.openNew("work"), false); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("with a file in the checkpoints' place, Create gives %v", err)
	}
	f.wantDrafts()
}

func TestDiscardDeletesOnlyItsOwnDraft(t *testing.T) {
	f := newFixture(t)
	before := f.sh(f.project.Root, showAll)
	gone, kept := f.newCopy("work"), f.newCopy("work2")
	f.sh(gone.Files(), "mkdir shut; ln -s '"+f.project.Root+"' shut/link; chmod 0 shut")
	f.sh(kept.Files(), "echo only-copy >new")
	testkit.Must(t, gone.Discard(f.checkpoints))

	f.wantDrafts("work2")
	f.want(f.project.State(), "find . -name shut", "")
	f.want(f.project.Root, showAll, before)
	f.apply(kept)
	f.want(f.project.Root, "cat new", "only-copy")
}

func TestAnOverlayStartsWithItsOwnRefs(t *testing.T) {
	f := newFixture(t)
	first := f.sh(f.project.Root, "git rev-parse HEAD")
	d := f.openNew("work")
	testkit.Must(t, f.create(d, true))
	f.sh(f.project.Root, "git commit -q --allow-empty -m later")
	f.want(d.Files(), "ls -A; cat .git/HEAD .git/refs/heads/main; ls .git/index .git/packed-refs",
		".git\nref: refs/heads/main\n"+first+"\n.git/index\n.git/packed-refs")
}

func TestACopyRemembersASecretThatTheUserHasDeleted(t *testing.T) {
	f := newFixture(t)
	secret := filepath.Join(f.project.Root, ".env")
	f.sh(f.project.Root, "echo KEY=1 >.env")
	d := f.newCopy("work")
	testkit.Must(t, d.NoteHidden([]string{secret}))
	if stranded, err := d.Stranded(); err != nil || len(stranded) > 0 {
		t.Errorf("while the project has the file, got %v, %v", stranded, err)
	}
	testkit.Must(t, os.Remove(secret))
	testkit.Must(t, d.NoteHidden(nil))
	if stranded, err := d.Stranded(); err != nil || !maps.Equal(stranded, map[string]bool{secret: false}) {
		t.Errorf("once only the copy has the file, got %v, %v", stranded, err)
	}
}

func TestDraftsFollowARenamedProjectAndReplaceNone(t *testing.T) {
	f := newFixture(t)
	old := f.newCopy("work")
	f.sh(old.Files(), "echo old >new")
	old.Close()

	from, to := f.project.Root, f.project.Root+"-renamed"
	move := project.Move{
		From: from, Identity: f.project.Identity(), Roots: []string{from}, Renames: hostfs.Renames{from: to},
	}
	testkit.Must(t, os.Rename(from, to))
	f.open(f.project.Dirs, f.checkpoints.Git, to)
	rival := f.newCopy("work")
	f.sh(rival.Files(), "echo rival >new")
	rival.Close()

	var told []string
	for range 2 { // A move that was cut short is run again.
		testkit.Must(t, draft.Follow(f.project, move, func(was, now string) { told = append(told, was, now) }))
	}
	if !slices.Equal(told, []string{"work", "work-2"}) {
		t.Errorf("the user is told of the renames %q", told)
	}
	moved, err := draft.Find(f.project, "work-2")
	testkit.Must(t, err)
	f.want(moved.Files(), "cat new", "old")
	f.want(rival.Files(), "cat new", "rival")
}
