package history

import (
	"context"
	"errors"
	"path/filepath"

	"boxenv/internal/base/ui"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// Apply merges a draft's files and commits into the project, and deletes the draft. It asks only if deleting the draft
// would lose something, and not even then if yes is set.
func (h History) Apply(ctx context.Context, name string, yes bool) error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}
	d, err := h.lockWholeDraft(ctx, name)
	if err != nil {
		return err
	}
	defer d.Close()

	a := &apply{History: h, checkpoints: checkpoints, draft: d}
	c := &change{history: h, checkpoints: checkpoints, operation: a, name: "apply"}
	err = c.run(ctx)
	if errors.Is(err, ErrOffered) {
		a.printOffer(ctx, c.changes)
	}
	if err != nil {
		h.Guard.Report(a.outcome)
		return err
	}
	a.sayApplied()
	h.Guard.Report(a.outcome)

	if !a.mayDeleteDraft(yes) {
		h.Say("draft " + d.Name + " is kept, with what was not applied")
		h.Hint("`boxenv shell --draft=" + d.Name + "` enters it, and `boxenv draft discard " + d.Name + "` deletes it")
		return a.work.Keep()
	}
	return d.Discard(checkpoints)
}

// apply is the operation that brings a draft into the project. A box has made what it writes, so it writes as a run
// does: after a checkpoint, with an open journal, and with the guard's check at its end.
type apply struct {
	History

	checkpoints checkpoint.Store
	draft       *draft.Draft

	// work is the draft's, and part is the job that brings it in. prepare sets both.
	work *draft.Work
	part *part
	// journal is nil until writing begins.
	journal *journal.Entry
	// outcome is what closing the journal has found.
	outcome journal.Outcome
}

func (a *apply) prepare(ctx context.Context) (task, error) {
	about := checkpoint.Checkpoint{
		Kind:   checkpoint.BeforeApply,
		Label:  "draft " + a.draft.Name,
		Run:    runlog.NewID(),
		Target: a.draft.Base,
	}

	work, err := a.readDraft(ctx, a.draft, a.checkpoints)
	if err != nil {
		return task{}, err
	}
	a.work = work

	a.part = a.newPart(ctx, a.checkpoints.Git, a.Project.Root)
	if err := work.Job(&a.part.Job); err != nil {
		return task{}, err
	}
	return task{parts: []*part{a.part}, about: about}, nil
}

// show never has the user asked, because undo can take an apply back.
func (a *apply) show(changes checkpoint.Changes) (ask bool) {
	if !changes.Empty() {
		a.sayAll("draft "+a.draft.Name+" brings:", patch.Lines(changes.Reversed()))
	}
	a.sayLeftBehind(a.work.Summary)
	return false
}

func (a *apply) conflict(overlaps []gitmerge.Overlap) error {
	var names []string
	for _, overlap := range overlaps {
		names = append(names, overlap.Name)
	}
	const cause = "nothing was applied, because you have changed these since the draft began:\n"
	command := "`boxenv draft apply " + a.draft.Name + " --branch draft-" + a.draft.Name + "`"
	return ui.WithHint(errors.New(cause+listOverlaps(names)),
		command+" gives you its work as a branch, to merge with git")
}

// beforeWrite opens the journal, and keeps the files that the host would load at once out of the project.
func (a *apply) beforeWrite(ctx context.Context) error {
	before := a.part.before
	start := a.Guard.JournalStart(ctx, a.checkpoints.Git, a.part.Inspect())
	// The guard trusts the commits that the project had before. After an interrupted apply, the branches may already
	// have the draft's, so those come from the checkpoint.
	start.Scope.Tips = before.Repo(a.Project.Root).Tips()

	var err error
	a.journal, err = journal.BeginAfter(before, start)
	if err != nil {
		return err
	}
	if err := a.holdLoadedFiles(ctx); err != nil {
		return err
	}
	// Whatever changes from here on is the draft's doing, although a process on the host writes it.
	if err := a.journal.Distrust(); err != nil {
		return err
	}
	return a.work.Begin(before.ID)
}

// holdLoadedFiles takes the files that the user's shell or git loads out of the plan. The draft's versions of them go
// straight to quarantine, since the guard's check at the end would come too late.
func (a *apply) holdLoadedFiles(ctx context.Context) error {
	contents := a.checkpoints.Contents(ctx)
	defer contents.Close()
	isObeyed := a.ObeyedByHost()

	var toWrite []checkpoint.Change
	var failures []error
	for _, change := range a.part.plan.Changes.Files {
		path := filepath.Join(a.Project.Root, change.Path)
		isLoaded := a.journal.Guards(path) || isObeyed(path)
		if !isLoaded {
			toWrite = append(toWrite, change)
			continue
		}

		wanted := change.Old
		if wanted.Hash != "" { // A folder or a deletion has no content to review.
			failures = append(failures, a.quarantine(contents, path, wanted))
		}
	}
	a.part.plan.Changes.Files = toWrite
	return errors.Join(failures...)
}

// quarantine stores the draft's version of the file at path for `boxenv review`.
func (a *apply) quarantine(contents checkpoint.Contents, path string, node checkpoint.Node) error {
	item := guard.Item{Path: path, Reason: "draft " + a.draft.Name + " changed it, and your shell or git loads it"}
	content := contents.Open(a.work.Tree, node)
	addErr := journal.Quarantine(a.Project).Add(a.Project.Root, item, node.Mode, content)
	closeErr := content.Close()
	return errors.Join(addErr, closeErr)
}

// afterAttempt has the guard check whatever has been written, and closes the journal.
func (a *apply) afterAttempt(ctx context.Context) error {
	if a.journal == nil {
		return nil
	}
	var err error
	a.outcome, err = a.journal.Finish(ctx)
	return err
}

// printOffer shows the page's user the diff that the apply would make.
func (a *apply) printOffer(ctx context.Context, changes checkpoint.Changes) {
	merged := changes.Reversed()
	merged.Repos = a.work.Summarise(ctx).Changes.Repos
	a.printDiff(ctx, a.checkpoints, merged, version{dir: a.Project.Root}, version{stored: a.work.Tree})
}

func (a *apply) sayApplied() {
	if a.outcome.Changes.Empty() {
		a.Say("draft " + a.draft.Name + " changed nothing in the project")
		return
	}
	a.Say("applied draft " + a.draft.Name + ": " + patch.Summary(a.outcome.Changes) + "; `boxenv undo` takes it back")
}

// mayDeleteDraft asks the user if the applied draft has work that was left behind.
func (a *apply) mayDeleteDraft(yes bool) bool {
	if yes || len(a.work.LeftBehind) == 0 {
		return true
	}
	return a.Confirm("delete the draft, and what was not applied?", false) == nil
}
