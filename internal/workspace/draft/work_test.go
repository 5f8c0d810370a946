package draft_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
)

func (f *fixture) work(d *draft.Draft) *draft.Work {
	f.t.Helper()
	work, err := d.Work(f.t.Context(), f.checkpoints, f.gitIn(d))
	testkit.Must(f.t, err)
	return work
}

func (f *fixture) planApply(work *draft.Work) *checkpoint.Plan {
	f.t.Helper()
	job := checkpoint.Job{Store: f.checkpoints, Inspect: f.facts}
	testkit.Must(f.t, work.Job(&job))
	plan, err := job.Plan(f.t.Context(), false)
	testkit.Must(f.t, err)
	f.t.Cleanup(plan.Close)
	return plan
}

// apply brings a draft's work into the project, and returns that work.
func (f *fixture) apply(d *draft.Draft) *draft.Work {
	f.t.Helper()
	work := f.work(d)
	plan := f.planApply(work)
	if len(plan.Overlaps) > 0 {
		f.t.Fatalf("the plan has overlaps: %v", plan.Overlaps)
	}
	before, err := plan.Save(checkpoint.Checkpoint{Kind: checkpoint.BeforeApply})
	testkit.Must(f.t, err)
	testkit.Must(f.t, work.Begin(before.ID))
	_, _, err = plan.Carry(f.t.Context())
	testkit.Must(f.t, err)
	testkit.Must(f.t, work.Keep())
	return work
}

func TestTheProjectGetsADraftsWorkOnlyWhenItIsApplied(t *testing.T) {
	f := newFixture(t)
	f.sh(f.project.Root, "echo mine >notes")
	before := f.sh(f.project.Root, showAll)
	d := f.newCopy("work")
	f.sh(d.Files(), `echo agent >readme; git commit -qam agent; git branch topic
		rm lines; echo staged >new; git add new; chmod 755 notes; ln -s new link; echo KEY=1 >.env`)
	f.work(d)
	f.want(f.project.Root, showAll, before)
	f.apply(d)
	f.want(f.project.Root, showAll+"; git fsck --no-dangling", f.sh(d.Files(), showAll))
}

func TestApplyKeepsWhatTheUserHasDoneSince(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	f.sh(d.Files(), "sed -i 1s/.*/agent/ lines")
	f.sh(f.project.Root, "echo mine >readme; git commit -qam mine; sed -i 9s/.*/mine/ lines; echo mine >later")
	f.apply(d)
	f.want(f.project.Root, "sed -n '1p;9p' lines; cat readme later; git log --format=%s",
		"agent\nmine\nmine\nmine\nmine\nfirst")
}

func TestWorkThatOverlapsTheUsersComesAsABranch(t *testing.T) {
	f := newFixture(t)
	f.sh(f.project.Root, "git branch taken")
	d := f.newCopy("work")
	f.sh(d.Files(), "echo agent >readme; git commit -qam agent; echo loose >new; echo KEY=1 >.env")
	f.sh(f.project.Root, "echo mine >readme")
	before := f.sh(f.project.Root, showAll)
	work := f.work(d)
	if overlaps := f.planApply(work).Overlaps; len(overlaps) != 1 || overlaps[0].Name != "readme" {
		t.Errorf("the overlaps are %v, want readme", overlaps)
	}
	if _, _, err := work.Branch(t.Context(), "taken"); err == nil {
		t.Error("a branch that exists is accepted")
	}
	if own, loose, err := work.Branch(t.Context(), "result"); own != 1 || !loose || err != nil {
		t.Fatalf("Branch gives %d, %v, %v", own, loose, err)
	}
	f.want(f.project.Root, "git show result:readme result:new; git ls-tree --name-only result",
		"agent\nloose\n.gitignore\nlines\nnew\nreadme")
	f.want(f.project.Root, "git branch -qD result; "+showAll, before)
}

// The user is asked before a draft with such work is deleted, so it has to be named.
func TestWorkThatApplyLeavesBehindIsNamed(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	f.sh(d.Files(), "mkdir cache; echo built >cache/file; echo agent >readme")
	work := f.apply(d)
	if !slices.Equal(work.LeftBehind, []string{"cache"}) {
		t.Errorf("what is left behind is %q, want cache", work.LeftBehind)
	}
	f.want(f.project.Root, "ls; cat readme", "lines\nreadme\nagent")
}

func TestADraftsHooksAndSettingsAreNotApplied(t *testing.T) {
	f := newFixture(t)
	config := f.sh(f.project.Root, "cat .git/config")
	d := f.newCopy("work")
	f.sh(d.Files(), `git config alias.st status; mkdir .git/hooks; echo true >.git/hooks/pre-commit; echo agent >new`)
	f.apply(d)
	f.want(f.project.Root, "cat new .git/config; find .git -name pre-commit", "agent\n"+config)
}

func TestFilesThatAnOverlayLacksAreNotDeleted(t *testing.T) {
	f := newFixture(t)
	d := f.openNew("work")
	testkit.Must(t, f.create(d, true))
	f.sh(d.Files(), "echo agent >readme")
	// The draft has not used git, so the host's git sees the repository that a box would.
	work, err := d.Work(t.Context(), f.checkpoints, f.checkpoints.Git)
	testkit.Must(t, err)
	wantChanged(t, work.Summary, "readme")
}

func wantChanged(t *testing.T, summary draft.Summary, want ...string) {
	t.Helper()
	var paths []string
	for _, change := range summary.Changes.Files {
		paths = append(paths, change.Path)
	}
	if !slices.Equal(paths, want) {
		t.Errorf("the changed files are %q, want %q", paths, want)
	}
}

func TestASummaryDoesNotOutliveTheNextRun(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	f.sh(d.Files(), "echo agent >one")
	f.work(d).Summarise(t.Context())
	summary, err := d.Inspect(t.Context(), f.checkpoints, f.gitIn(d))
	testkit.Must(t, err)
	wantChanged(t, summary, "one")

	// This run is killed, and so leaves no summary of its own.
	testkit.Must(t, d.Enter())
	f.sh(d.Files(), "echo agent >two")
	d.Close()
	summary, err = d.Inspect(t.Context(), f.checkpoints, f.gitIn(d))
	testkit.Must(t, err)
	wantChanged(t, summary, "one", "two")
}

func TestADraftInTheMiddleOfAMergeIsNotApplied(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	f.sh(d.Files(), `git checkout -qb topic; echo agent >readme; git commit -qam agent
		git checkout -q main; git merge -q --no-ff --no-commit topic`)
	if err := f.work(d).Job(&checkpoint.Job{}); err == nil || !strings.Contains(err.Error(), "merge is under way") {
		t.Errorf("got %v, want a refusal", err)
	}
	f.sh(d.Files(), "git commit -qm merged")
	f.apply(d)
	f.want(f.project.Root, "cat readme; git log -1 --format=%s", "agent\nmerged")
}

func TestADraftIsNotReadWhileItsWorkIsOnAnotherMachine(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	ticket, err := draft.NewTicket(f.project, "builder")
	testkit.Must(t, err)
	dir, err := d.MachineDir()
	testkit.Must(t, err)
	path := filepath.Join(dir, draft.TicketFile)
	testkit.Must(t, os.WriteFile(path, ticket.Encode(), 0o600))

	_, err = d.Work(t.Context(), f.checkpoints, f.gitIn(d))
	if err == nil || !strings.Contains(err.Error(), "still on builder") {
		t.Errorf("got %v, want a refusal", err)
	}
	if tokens, err := draft.Pending(f.project); err != nil || !slices.Equal(tokens, []string{ticket.Token}) {
		t.Errorf("the pending tokens are %q, with the error %v", tokens, err)
	}
	testkit.Must(t, os.Truncate(path, 9))
	if d.CheckWhole() == nil {
		t.Error("a draft with a damaged ticket counts as whole")
	}
	testkit.Must(t, os.Remove(path))
	wantChanged(t, f.work(d).Summary)
}

func TestADraftWithoutItsCheckpointSaysWhereItsFilesAre(t *testing.T) {
	f := newFixture(t)
	d := f.newCopy("work")
	testkit.Must(t, f.checkpoints.Forget(d.Base))
	_, err := d.Work(t.Context(), f.checkpoints, f.gitIn(d))
	if err == nil || !strings.Contains(err.Error(), d.Files()) {
		t.Errorf("got %v, want an error that names %s", err, d.Files())
	}
}
