package session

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
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/journal"
)

// This file is the one way in which boxenv changes the user's files: plan, show, ask, save, and carry out.

const tryAgain = "fix that, and run the same command again"

var errActive = ui.WithHint(errors.New("a run is still writing to this project"), "end it first")

// part is a change's work in the project, or in one of its second folders.
type part struct {
	checkpoint.Job

	folder project.Project
	prefix string // of its paths, as the user sees them
	plan   *checkpoint.Plan
	before *checkpoint.Checkpoint
}

// partIn returns one with no target yet.
func (s *Session) partIn(ctx context.Context, program git.Program, root string) *part {
	p := &part{folder: s.Project}
	if root != s.Project.Root {
		relative, _ := filepath.Rel(s.Project.Root, root)
		p.folder, p.prefix = s.Project.Folder(root), relative+"/"
	}
	p.Store = checkpoint.Of(p.folder, program)
	p.Inspect = func() gitfacts.Facts {
		p.folder.Git, _ = gitdir.Open(root) // Mending may have brought the repository back.
		doubts, _ := journal.Doubts(s.Project)
		return gitinspect.Inspect(ctx, program.Repo(p.folder.Layout()), gitinspect.Offline, doubts)
	}
	return p
}

// change is an undo, a redo or an apply.
type change struct {
	*Session

	name  string
	store checkpoint.Store
	// prepare is called under the locks, each time that a plan is made. It sets the fields below it.
	prepare         func() error
	parts           []*part // the project's first
	about           checkpoint.Checkpoint
	undoes, revives []string

	show     func(all checkpoint.Changes) (ask bool)
	conflict func(overlaps []gitmerge.Overlap) error
	begin    func() error // if set, it comes between saving and writing

	done     checkpoint.Changes
	writing  bool
	unmended error
}

// run returns once the change is made. What it carries out is always the list that it showed last.
func (c *change) run(ctx context.Context, then func() error) error {
	shown := ""
	for {
		ask := false
		err := store.Locked(filepath.Join(c.store.Dir, "change.lock"), func() error {
			err := c.store.Locked(func() error {
				if err := c.prepare(); err != nil {
					return err
				}
				return lockAll(c.parts[1:], func() (err error) {
					ask, err = c.attempt(ctx, &shown)
					return err
				})
			})
			// This runs after a failure too: it is the guard's check of whatever has been written.
			thenErr := then()
			return errors.Join(err, thenErr)
		})
		if err != nil && c.writing {
			return ui.WithHint(fmt.Errorf("the %s is not finished: %w", c.name, err), tryAgain)
		} else if err != nil || !ask {
			return err
		}
		if err := c.Confirm(c.name+"?", false); err != nil {
			return err
		}
	}
}

func lockAll(parts []*part, do func() error) error {
	if len(parts) == 0 {
		return do()
	}
	return parts[0].Store.Locked(func() error { return lockAll(parts[1:], do) })
}

func (c *change) attempt(ctx context.Context, shown *string) (ask bool, err error) {
	var overlaps []gitmerge.Overlap
	c.done = checkpoint.Changes{}
	for _, p := range c.parts {
		if err := c.plan(ctx, p, *shown == ""); err != nil {
			return false, err
		}
		defer p.plan.Close()
		for _, overlap := range p.plan.Overlaps {
			overlaps = append(overlaps, gitmerge.Overlap{Name: p.prefix + overlap.Name, Lines: overlap.Lines})
		}
		c.done = c.done.And(p.prefix, p.plan.Changes)
	}
	if len(overlaps) > 0 {
		return false, c.conflict(overlaps)
	}
	state := c.state()
	agreed, err := c.offer(state)
	if !agreed && state != *shown {
		if *shown != "" {
			c.Say("the files have changed since that list, so here is the new one")
		}
		if *shown = state; c.show(c.done) || err != nil {
			return true, err
		}
	}
	return false, c.carry(ctx)
}

// state is the same for two attempts only if they would do the very same.
func (c *change) state() string {
	sum := sha256.New()
	fmt.Fprintln(sum, c.name, c.about.Target)
	c.done.Fingerprint(sum)
	return string(sum.Sum(nil))
}

func (c *change) plan(ctx context.Context, p *part, mend bool) (err error) {
	if journal.Active(p.folder) {
		return errActive
	}
	history, _, err := p.Store.List()
	if last := history.Last(); err == nil && last.Unfinished && last.Kind == c.about.Kind && last.Target == c.about.Target &&
		slices.Equal(last.Only, p.Paths) && last.Merged == (p.Base != nil) {
		p.Resumed, err = p.Store.Load(last.ID)
		c.about.Run = last.Run
	}
	if err != nil {
		return err
	}
	if mend {
		if err := c.mend(ctx, p); errors.As(err, &gitdir.BusyError{}) {
			return fmt.Errorf("nothing was done, because %w", err)
		} else if err != nil {
			c.unmended = errors.Join(c.unmended, err)
		}
	}
	if p.plan, err = p.Plan(ctx, c.unmended != nil && p.Base == nil); err != nil {
		return fmt.Errorf("nothing was done, because %w", err)
	}
	return nil
}

func (c *change) mend(ctx context.Context, p *part) error {
	var lfsErr error
	if p.Source == nil {
		var objects int
		if objects, lfsErr = p.Store.RepairLFS(p.Wanted); objects > 0 {
			c.Say("put back " + text.Count(objects, "object") + " of Git LFS")
		}
	}
	rescued, err := p.Mend(ctx)
	if rescued != "" {
		c.Say("git could not read some of its own files, which are now in " + rescued)
	}
	return errors.Join(err, lfsErr)
}

func (c *change) carry(ctx context.Context) (err error) {
	own := c.parts[0]
	if c.done.Empty() && len(c.undoes)+len(c.revives) == 0 && own.Resumed == nil {
		return c.shortfall(nil)
	}
	for _, p := range c.parts[1:] {
		c.about.Folders = append(c.about.Folders, p.folder.Root)
	}
	for _, p := range c.parts {
		if p.before, err = p.plan.Save(c.about); err != nil {
			return fmt.Errorf("nothing was done, because %w", err)
		}
	}
	if c.writing = true; c.begin != nil {
		if err := c.begin(); err != nil {
			return err
		}
	}
	var lost []string
	for _, p := range c.parts {
		refs, aside, err := p.plan.Carry(ctx)
		for _, path := range aside {
			c.Say("a folder was in the way, and holds what no checkpoint does, so it is now " + p.prefix + path)
		}
		if lost = append(lost, refs...); err != nil {
			return err
		}
	}
	if c.unmended != nil && own.Base == nil {
		return c.unmended
	}
	for _, p := range slices.Backward(c.parts) {
		if p.Base != nil && p.Source == nil { // A redo merges with this. An apply's journal records its own.
			if _, err := p.Store.Record(ctx, p.Inspect(), p.before, nil); err != nil {
				return err
			}
		}
		if err := p.Store.Finish(p.before.ID, c.undoes, c.revives); err != nil {
			return err
		}
	}
	c.writing = false
	c.markLog()
	return c.shortfall(lost)
}

// shortfall names what could not be brought back.
func (c *change) shortfall(lost []string) (err error) {
	var lacking []string
	for _, p := range c.parts {
		for _, path := range p.plan.Lacking {
			lacking = append(lacking, p.prefix+path)
		}
	}
	if len(lacking) > 0 {
		err = errors.New("these did not come back, because their copies are damaged or were too large to make:\n" + strings.Join(ui.Few(lacking), "\n"))
	}
	if len(lost) > 0 {
		err = errors.Join(err, errors.New("the remote no longer has the commits of "+strings.Join(ui.Few(lost), ", ")))
	}
	return errors.Join(err, c.unmended)
}

// list says a line, and every one of details.
func (s *Session) list(line string, details []string) {
	s.Say(line)
	for _, detail := range details {
		s.Show(ui.Detail, detail)
	}
}
