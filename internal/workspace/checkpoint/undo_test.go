package checkpoint_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
)

// unsavedWork makes one of each kind of thing that no remote has.
const unsavedWork = `git checkout -qb topic; echo unpushed >topic; git add topic; git commit -qm topic
	git checkout -q main; echo stashed >>readme; git stash -q
	echo staged >>readme; git add readme; echo unstaged >>readme
	mkdir empty notes; echo untracked >notes/todo; echo odd >"$(printf 'not utf-8 \377')"
	echo KEY=1 >.env; chmod 600 .env; echo true >tool; chmod 755 tool; ln -s readme link`

func TestUndoAndRedoLoseNothing(t *testing.T) {
	runs := map[string]string{
		"files change": `echo agent | tee readme .env src/lines new; chmod 600 tool; ln -sf tool link; rmdir empty`,
		"kinds change": `rm -r notes link tool src; echo file >notes; mkdir link; echo new >link/in; ln -s readme tool`,
		"history is purged": `git stash clear; git branch -D topic; git reset --hard; git clean -fdx
			git commit --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now`,
	}
	for name, run := range runs {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(unsavedWork)
			before := f.sh(showAll)
			start := f.take()
			f.want(showAll, before)
			f.sh(run)
			after := f.sh(showAll)

			undo := f.restore(start)
			f.want(showAll, before)
			f.restore(undo)
			f.want(showAll, after)
		})
	}
}

func TestUndoBringsBackADeletedRepository(t *testing.T) {
	f := newFixture(t)
	f.sh(unsavedWork)
	before := f.sh(showAll)
	start := f.take()
	f.sh(`find . -mindepth 1 -delete`)
	f.restore(start)
	f.want(showAll, before)
}

func TestUndoKeepsLineEndsThatGitConverts(t *testing.T) {
	f := newFixture(t)
	f.sh(`echo '*.txt text' >.gitattributes; printf 'one\r\n' >dos.txt; git add .; git commit -qm dos`)
	start := f.take()
	f.sh(`rm dos.txt`)
	f.restore(start)
	f.want(`cat dos.txt`, "one\r")
}

func TestUndoOfNamedPathsLeavesTheRest(t *testing.T) {
	f := newFixture(t)
	start := f.take()
	f.sh(`echo agent | tee readme src/lines src/new; git commit -qam agent`)
	f.carry(f.plan(checkpoint.Job{Wanted: start, Paths: []string{"src"}}))
	f.want(`cat readme; ls src; tail -n1 src/lines; git log -1 --format=%s`, "agent\nlines\n9\nagent")
}

func TestUndoDeletesNothingThatNoCheckpointCovers(t *testing.T) {
	f := newFixture(t)
	f.coverage.Rebuilt = []string{"cache"}
	f.sh(`mkdir cache; echo old >cache/data`)
	if got := f.store.WouldLeaveOut(f.facts(), f.coverage); !slices.Equal(got, []string{"cache/"}) {
		t.Errorf("it would leave out %q", got)
	}
	start := f.take()
	f.sh(`echo changed >cache/data; rm readme; mkdir -p readme/cache; echo only-copy >readme/cache/data`)
	f.restore(start)
	f.want(`cat readme cache/data readme.aside-*/cache/data`, "committed\nchanged\nonly-copy")
}

func TestDataTooLargeToSaveIsMovedBackOrReportedLost(t *testing.T) {
	f := newFixture(t)
	f.sh(fmt.Sprintf(`mkdir cache; echo mine >cache/small; truncate -s %d cache/holes`, checkpoint.BudgetBytes+1))
	start := f.take()
	f.sh(`mv cache src/cache`)
	f.restore(start)
	f.want(`cat cache/small; ls src`, "mine\nlines")
	if lost := f.store.Lost(start, nil); len(lost) > 0 {
		t.Errorf("%q is called lost, but is there", lost)
	}
	f.sh(`rm cache/holes`)
	if lost := f.store.Lost(start, nil); !slices.Equal(lost, []string{"cache"}) {
		t.Errorf("what is lost is %q, want cache", lost)
	}
}

func TestAnOverwrittenLFSObjectComesBack(t *testing.T) {
	f := newFixture(t)
	object := gitfacts.LFSPath(".git/lfs/objects", fmt.Sprintf("%x", sha256.Sum256([]byte("video"))))
	f.sh(fmt.Sprintf(`mkdir -p "$(dirname %[1]s)"; printf video >%[1]s`, object))
	start := f.take()
	f.sh(`printf noise >` + object)
	if count, err := f.store.RepairLFS(start); count != 1 || err != nil {
		t.Errorf("it repaired %d objects, with the error %v", count, err)
	}
	f.want(`cat `+object, "video")
}
