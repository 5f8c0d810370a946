package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/host"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/patch"
)

const startDraftHint = "start one with `boxenv run --draft -- claude`"

// ListDrafts prints a line for each draft of a work tree. It needs no policy, and so no History.
func ListDrafts(user ui.UI, p project.Project) error {
	// The drafts that can be read are listed even if another is damaged.
	all, err := draft.List(p)
	if err == nil && len(all) == 0 {
		user.Say("this project has no draft; " + startDraftHint)
	}

	for _, d := range all {
		line := fmt.Sprintf("%-12s started %s", d.Name, d.Created.Format("Jan _2 15:04"))
		if d.Branch != "" {
			line += " on " + d.Branch
		}
		ticket, _ := d.Ticket() // Using the draft reports a ticket that cannot be read.
		if ticket.Machine != "" {
			line += "; its work is on " + ticket.Machine
		}
		if d.Applying != "" {
			line += "; partly applied, so run `boxenv draft apply " + d.Name + "` again"
		}
		user.Print(line)
	}
	return err
}

// DiffDraft shows what a draft has changed. If there are paths, which start at the project's root, it shows only
// those. list is as for Diff, and like Diff it keeps no lock while it prints.
func (h History) DiffDraft(ctx context.Context, name string, paths []string, list func(patch.Listing) error) error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}
	d, err := h.findDraftToView(ctx, name)
	if err != nil {
		return err
	}
	summary, err := d.Inspect(ctx, checkpoints, h.boxedGit(d, checkpoints))
	if err != nil {
		return err
	}
	defer h.sayLeftBehind(summary)

	changes := summary.Changes.Under(paths)
	if list != nil {
		return list(h.listing(changes, nil))
	}

	base, err := d.LoadBase(checkpoints)
	if err != nil {
		return err
	}
	h.Say("draft " + d.Name + " has changed " + cmp.Or(patch.Summary(changes), "nothing"))
	h.printDiff(ctx, checkpoints, changes, version{stored: base}, version{dir: d.Files()})
	return nil
}

// findDraftToView returns a draft that is not locked. If its work is still on another machine, it fetches that first.
func (h History) findDraftToView(ctx context.Context, name string) (*draft.Draft, error) {
	name, err := h.draftName(name)
	if err != nil {
		return nil, err
	}
	d, err := draft.Find(h.Project, name)
	if err != nil {
		return nil, err
	}

	isWhole := d.CheckWhole() == nil
	if isWhole || h.Detached {
		return d, nil
	}
	locked, err := h.lockWholeDraft(ctx, name)
	if err != nil {
		return nil, err
	}
	locked.Close()
	return d, nil
}

// Discard deletes a draft, once the user has agreed or if yes is set.
func (h History) Discard(name string, yes bool) error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}
	name, err = h.draftName(name)
	if err != nil {
		return err
	}

	d, err := draft.Open(h.Project, name)
	if d != nil { // A draft may come locked with an error too.
		defer d.Close()
	}
	if err != nil && !errors.Is(err, store.ErrDamaged) { // Discarding is the way to be rid of a damaged draft.
		return err
	}

	if _, err := h.offer(fmt.Sprint("discard ", d.Base, d.Stamp())); err != nil {
		h.listDraftChanges(d)
		return err
	}
	if err := h.Confirm("delete draft "+d.Name+" and all its work, for good?", yes); err != nil {
		return err
	}
	if err := d.Discard(checkpoints); err != nil {
		return err
	}
	h.Say("discarded draft " + d.Name)
	return nil
}

// listDraftChanges shows what discarding a draft would lose, if its last run has left a summary.
func (h History) listDraftChanges(d *draft.Draft) {
	summary, err := d.Summary()
	if err != nil {
		return
	}
	lines := append(patch.Lines(summary.Changes), summary.LeftBehind...)
	h.sayAll("draft "+d.Name+" has changed:", lines)
}

// ReportDraft says what a run has left in its draft, which is still locked. If the run has made the draft and left
// nothing in it, the draft is discarded without a word.
func (h History) ReportDraft(ctx context.Context, d *draft.Draft, checkpoints checkpoint.Store, isNew bool) {
	if err := d.CheckWhole(); err != nil {
		h.Session.Warn(err)
		return
	}
	if isNew && d.Untouched() {
		h.Session.Warn(d.Discard(checkpoints))
		return
	}

	summary, err := h.summariseDraft(ctx, d, checkpoints)
	notApplied := slices.Concat(summary.LeftBehind, summary.Controls)
	switch {
	case err != nil:
		h.Session.Warn(err)
	case !summary.Changes.Empty():
		h.Say("draft " + d.Name + " has changed " + patch.Summary(summary.Changes))
	case len(notApplied) > 0:
		h.Say("draft " + d.Name + " has changed only " + strings.Join(ui.Few(notApplied), ", "))
	case isNew:
		h.Session.Warn(d.Discard(checkpoints))
		return
	}
	h.Hint("`boxenv draft diff " + d.Name + "` shows it, `boxenv draft apply " + d.Name + "` takes it, " +
		"and BOXENV_DRAFT=" + d.Name + " enters it again")
}

// summariseDraft reads a locked draft, and stores its summary for later commands to show.
func (h History) summariseDraft(
	ctx context.Context, d *draft.Draft, checkpoints checkpoint.Store,
) (draft.Summary, error) {
	var summary draft.Summary
	err := checkpoints.Locked(func() error {
		work, err := h.readDraft(ctx, d, checkpoints)
		if err != nil {
			return err
		}
		work.Summarise(ctx)
		summary = work.Summary
		return nil
	})
	return summary, err
}

// sayLeftBehind names the work in a draft that an apply does not bring into the project.
func (h History) sayLeftBehind(summary draft.Summary) {
	if len(summary.LeftBehind) > 0 {
		h.Say("what the draft did in " + strings.Join(ui.Few(summary.LeftBehind), ", ") +
			" is not applied, because git does not track it and no checkpoint would cover it")
	}
	if len(summary.Controls) > 0 {
		h.Say("what the draft did in " + strings.Join(ui.Few(summary.Controls), ", ") +
			" is not applied, because git could run it")
	}
}

// draftName returns name, or if that is empty, the name of the project's only draft.
func (h History) draftName(name string) (string, error) {
	if name != "" {
		return name, nil
	}

	all, err := draft.List(h.Project)
	switch {
	case err != nil:
		return "", ui.WithHint(err, "name a draft to work on the others")
	case len(all) == 0:
		return "", ui.WithHint(errors.New("this project has no draft"), startDraftHint)
	case len(all) > 1:
		err := fmt.Errorf("there are %d drafts, so name one", len(all))
		return "", ui.WithHint(err, "`boxenv draft list` shows the names")
	}
	return all[0].Name, nil
}

// lockWholeDraft locks a draft, and fetches whatever of its work is still on another machine. The caller closes it.
func (h History) lockWholeDraft(ctx context.Context, name string) (*draft.Draft, error) {
	name, err := h.draftName(name)
	if err != nil {
		return nil, err
	}

	d, err := draft.Open(h.Project, name)
	if err != nil {
		if d != nil { // A draft may come locked with an error too.
			d.Close()
		}
		return nil, err
	}
	if err := h.Session.FetchDraft(ctx, d); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// readDraft returns a locked draft's work. The checkpoints have to stay locked for as long as that is used, or what it
// has stored may be pruned.
func (h History) readDraft(ctx context.Context, d *draft.Draft, checkpoints checkpoint.Store) (*draft.Work, error) {
	return d.Work(ctx, checkpoints, h.boxedGit(d, checkpoints))
}

// boxedGit returns a git that runs in a box with the draft, by way of `boxenv draft exec`. A box has written the
// draft's repository, so the host's own git must not read it.
func (h History) boxedGit(d *draft.Draft, checkpoints checkpoint.Store) git.Program {
	return checkpoints.Git.Elsewhere(host.Self, "draft", "exec", d.Name+":"+h.Project.Root)
}
