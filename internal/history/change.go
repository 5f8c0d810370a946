package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/journal"
)

// This file is the one way in which boxenv changes the user's files: plan, show, ask, save, and carry out.

var errActive = ui.WithHint(errors.New("a run is still writing to this project"), "end it first")

// operation is what differs between an undo and an apply.
type operation interface {
	// prepare says what is to be done. It is called under the locks, at the start of each attempt.
	prepare(ctx context.Context) (task, error)
	// show lists what would change, and reports whether the user has to agree to it first.
	show(changes checkpoint.Changes) (ask bool)
	// conflict returns the error for work that overlaps other work.
	conflict(overlaps []gitmerge.Overlap) error
	// beforeWrite is called once all that will be overwritten is saved.
	beforeWrite(ctx context.Context) error
	// afterAttempt is called at the end of each attempt, even a failed one, with the checkpoints unlocked.
	afterAttempt(ctx context.Context) error
}

// task is what one attempt at a change sets out to do.
type task struct {
	// parts has the work in each folder, the project's first.
	parts []*part
	// about describes the checkpoint that is taken before anything is written.
	about checkpoint.Checkpoint
	// undoes and revives have the IDs of the checkpoints whose work is taken back, and brought back.
	undoes, revives []string
}

// changesMarks reports whether the task changes which runs count as undone.
func (t task) changesMarks() bool { return len(t.undoes) > 0 || len(t.revives) > 0 }

// change is an undo, a redo or an apply under way.
type change struct {
	history     History
	checkpoints checkpoint.Store
	operation   operation
	// name is what messages call the change.
	name string

	// task and changes are those of the latest attempt. Each of changes has what is to be as its old side.
	task    task
	changes checkpoint.Changes

	// shown is the fingerprint of the list that the user saw last. It is empty until one is shown.
	shown string
	// unrepaired is why a damaged repository could not be repaired. Files may still come back without it.
	unrepaired error
	// partlyWritten is set from the first write until the change is recorded as finished.
	partlyWritten bool
}

// run returns once the change is made. The locks are released while the user is asked, so each answer is followed by a
// new attempt, and what is carried out is always the list that was shown last.
func (c *change) run(ctx context.Context) error {
	for {
		ask, err := c.attemptLocked(ctx)
		if err != nil && c.partlyWritten {
			err = fmt.Errorf("the %s is not finished: %w", c.name, err)
			return ui.WithHint(err, "fix that, and run the same command again")
		}
		if err != nil {
			return err
		}
		if !ask {
			return nil
		}

		if err := c.history.Confirm(c.name+"?", false); err != nil {
			return err
		}
	}
}

// attemptLocked makes one attempt. change.lock keeps other changes out until afterAttempt is over, which the
// checkpoints' own lock cannot do, because afterAttempt takes that one itself.
func (c *change) attemptLocked(ctx context.Context) (ask bool, _ error) {
	attempt := func() error {
		var err error
		ask, err = c.attempt(ctx)
		return err
	}
	prepareAndAttempt := func() error {
		prepared, err := c.operation.prepare(ctx)
		if err != nil {
			return err
		}
		c.task = prepared
		return lockAll(prepared.parts[1:], attempt)
	}

	err := store.Locked(filepath.Join(c.checkpoints.Dir, "change.lock"), func() error {
		attemptErr := c.checkpoints.Locked(prepareAndAttempt)
		// This follows a failure too, because the guard has to check whatever has been written.
		afterErr := c.operation.afterAttempt(ctx)
		return errors.Join(attemptErr, afterErr)
	})
	return ask, err
}

// lockAll runs do with the checkpoints of all parts locked.
func lockAll(parts []*part, do func() error) error {
	if len(parts) == 0 {
		return do()
	}
	return parts[0].Store.Locked(func() error { return lockAll(parts[1:], do) })
}

// attempt plans the task, and carries it out unless the user has to be asked about it first.
func (c *change) attempt(ctx context.Context) (ask bool, _ error) {
	var overlaps []gitmerge.Overlap
	c.changes = checkpoint.Changes{}
	for _, p := range c.task.parts {
		if err := c.plan(ctx, p); err != nil {
			return false, err
		}
		defer p.plan.Close()

		for _, overlap := range p.plan.Overlaps {
			overlaps = append(overlaps, gitmerge.Overlap{Name: p.prefix + overlap.Name, Lines: overlap.Lines})
		}
		c.changes = c.changes.And(p.prefix, p.plan.Changes)
	}
	if len(overlaps) > 0 {
		return false, c.operation.conflict(overlaps)
	}

	fingerprint := c.fingerprint()
	agreed, offered := c.history.offer(fingerprint)
	if agreed || fingerprint == c.shown {
		return false, c.carryOut(ctx)
	}

	if c.shown != "" {
		c.history.Say("the files have changed since that list, so here is the new one")
	}
	c.shown = fingerprint
	ask = c.operation.show(c.changes)
	if ask || offered != nil {
		return true, offered
	}
	return false, c.carryOut(ctx)
}

// fingerprint is the same for two attempts only if they would do the very same.
func (c *change) fingerprint() string {
	sum := sha256.New()
	fmt.Fprintln(sum, c.name, c.task.about.Target)
	c.changes.Fingerprint(sum)
	return string(sum.Sum(nil))
}

// plan works out what would change in one folder.
func (c *change) plan(ctx context.Context, p *part) error {
	if journal.Active(p.folder) {
		return errActive
	}
	if err := c.resumeIfCutShort(p); err != nil {
		return err
	}

	isFirstAttempt := c.shown == ""
	if isFirstAttempt {
		err := c.repair(ctx, p)
		if _, busy := errors.AsType[gitdir.BusyError](err); busy {
			return nothingDone(err)
		}
		if err != nil {
			c.unrepaired = errors.Join(c.unrepaired, err)
		}
	}

	filesOnly := c.unrepaired != nil && !p.keepsLaterWork()
	planned, err := p.Plan(ctx, filesOnly)
	if err != nil {
		return nothingDone(err)
	}
	p.plan = planned
	return nil
}

func nothingDone(cause error) error { return fmt.Errorf("nothing was done, because %w", cause) }

// resumeIfCutShort has a part go on from an earlier attempt at the same job that did not finish. A later undo then
// goes back to the files as they were before that attempt, and not to its half-written state.
func (c *change) resumeIfCutShort(p *part) error {
	all, _, err := p.Store.List()
	if err != nil {
		return err
	}

	last := all.Last()
	sameTarget := last.Kind == c.task.about.Kind && last.Target == c.task.about.Target
	sameExtent := slices.Equal(last.Only, p.Paths) && last.Merged == p.keepsLaterWork()
	if !last.Unfinished || !sameTarget || !sameExtent {
		return nil
	}

	p.Resumed, err = p.Store.Load(last.ID)
	if err != nil {
		return err
	}
	c.task.about.Run = last.Run
	return nil
}

// repair gives a folder's repositories back what the job needs of them. It changes no file of the work tree.
func (c *change) repair(ctx context.Context, p *part) error {
	// Git's own objects are repaired even if those of Git LFS cannot be.
	lfsErr := c.repairLFS(p)
	rescued, gitErr := p.Mend(ctx)
	if rescued != "" {
		c.history.Say("git could not read some of its own files, which are now in " + rescued)
	}
	return errors.Join(gitErr, lfsErr)
}

func (c *change) repairLFS(p *part) error {
	if p.isFromDraft() {
		return nil
	}
	count, err := p.Store.RepairLFS(p.Wanted)
	if count > 0 {
		c.history.Say("put back " + text.Count(count, "object") + " of Git LFS")
	}
	return err
}

// carryOut saves what the plans overwrite, makes their changes, and records that it is done.
func (c *change) carryOut(ctx context.Context) error {
	own := c.task.parts[0]
	if c.changes.Empty() && !c.task.changesMarks() && own.Resumed == nil {
		return c.shortfall(nil)
	}

	if err := c.save(); err != nil {
		return nothingDone(err)
	}

	c.partlyWritten = true
	if err := c.operation.beforeWrite(ctx); err != nil {
		return err
	}
	lostRefs, err := c.write(ctx)
	if err != nil {
		return err
	}
	if c.unrepaired != nil && !own.keepsLaterWork() {
		// Only the files have come back. The change stays unfinished, so that running it again does the rest.
		return c.unrepaired
	}
	if err := c.finish(ctx); err != nil {
		return err
	}
	c.partlyWritten = false

	c.markLog()
	return c.shortfall(lostRefs)
}

// save takes a checkpoint of every folder before any of them is written.
func (c *change) save() error {
	about := c.task.about
	for _, p := range c.task.parts[1:] {
		about.Folders = append(about.Folders, p.folder.Root)
	}
	for _, p := range c.task.parts {
		before, err := p.plan.Save(about)
		if err != nil {
			return err
		}
		p.before = before
	}
	return nil
}

// write makes the planned changes, and returns the refs whose commits are gone for good.
func (c *change) write(ctx context.Context) (lostRefs []string, _ error) {
	for _, p := range c.task.parts {
		lost, movedAside, err := p.plan.Carry(ctx)
		for _, path := range movedAside { // The user has to hear of these after a failure too.
			c.history.Say("a folder was in the way, and holds what no checkpoint does, so it is now " + p.prefix + path)
		}
		if err != nil {
			return nil, err
		}
		lostRefs = append(lostRefs, lost...)
	}
	return lostRefs, nil
}

// finish marks the change as done in each folder. The project's mark comes last, because it stands for the whole.
func (c *change) finish(ctx context.Context) error {
	for _, p := range slices.Backward(c.task.parts) {
		// A redo needs the files as this undo has left them, to merge with. An apply's journal records those itself.
		if p.keepsLaterWork() && !p.isFromDraft() {
			if _, err := p.Store.Record(ctx, p.Inspect(), p.before, nil); err != nil {
				return err
			}
		}
		if err := p.Store.Finish(p.before.ID, c.task.undoes, c.task.revives); err != nil {
			return err
		}
	}
	return nil
}

// markLog notes in the log of each run that the change has taken it back, or brought it back. A failure is no failure
// of the change, because the checkpoints decide what is undone and the log only shows it.
func (c *change) markLog() {
	if !c.task.changesMarks() {
		return
	}

	all, _, _ := c.checkpoints.List()
	log := runlog.In(c.history.Project.State())
	for _, id := range runlog.Runs(log) {
		start, _ := runlog.Outline(log, id)
		work := all.WorkFrom(start.Checkpoint)
		if work == nil {
			continue
		}
		if slices.Contains(c.task.undoes, work.ID) {
			c.history.Session.Warn(runlog.Append(log, id, runlog.Undone))
		} else if slices.Contains(c.task.revives, work.ID) {
			c.history.Session.Warn(runlog.Append(log, id, runlog.Redone))
		}
	}
}

// shortfall returns an error that names whatever could not be brought back, or nil if all has been.
func (c *change) shortfall(lostRefs []string) error {
	var lacking []string
	for _, p := range c.task.parts {
		for _, path := range p.plan.Lacking {
			lacking = append(lacking, p.prefix+path)
		}
	}

	var problems []error
	if len(lacking) > 0 {
		const cause = "these did not come back, because their copies are damaged or were too large to make:\n"
		problems = append(problems, errors.New(cause+strings.Join(ui.Few(lacking), "\n")))
	}
	if len(lostRefs) > 0 {
		const cause = "the remote no longer has the commits of "
		problems = append(problems, errors.New(cause+strings.Join(ui.Few(lostRefs), ", ")))
	}
	problems = append(problems, c.unrepaired)
	return errors.Join(problems...)
}

// listOverlaps puts the lines that describe overlaps into one text, and leaves out all but the first twenty.
func listOverlaps(lines []string) string {
	const most = 20
	if len(lines) > most {
		more := fmt.Sprintf("and %d more", len(lines)-most)
		lines = append(lines[:most], more)
	}
	return strings.Join(lines, "\n")
}
