package guard

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/project/gitdir"
)

// This file checks the entries, and holds the changes that change.go objects to.

// saveTime is how long an editor may take a file away while it saves it.
const saveTime = time.Second

// checkEntries checks the entries from the one at the index first on. That includes those which the checks add.
func (g *Guard) checkEntries(ctx context.Context, first int) error {
	var errs []error
	for i := first; i < len(g.Entries); i++ {
		errs = append(errs, g.checkEntry(ctx, g.Entries[i]))
	}
	return errors.Join(errs...)
}

func (g *Guard) checkEntry(ctx context.Context, e *Entry) error {
	if g.isBeingCheckedOut(ctx, e) {
		e.Class = switched
	}
	if e.Class == switched {
		return g.checkSwitched(e)
	}

	g.restoreAccess(e.Path)
	if isGone(e.Path) {
		// Nothing runs from a file that is gone. Finish decides whether it comes back.
		if e.Missing.IsZero() {
			e.Missing = time.Now()
		}
		return nil
	}
	parent, err := disk.Resolve(filepath.Dir(e.Path))
	if err == nil && len(parent.Links) > 0 {
		return g.hold(parent.Links[0].Path, e.Class, "a link took the place of a folder above "+g.relative(e.Path))
	}

	if g.wasRemovedByUser(e) {
		// The read-only mount went with the old file, so the file that is there now may be a box's.
		e.Good = nothing
		e.Changed = true
	}
	e.Missing = time.Time{}
	return g.checkContent(ctx, e, read(e.Path))
}

// wasRemovedByUser reports whether a read-only file that direnv loads has been gone for longer than saving it takes.
func (g *Guard) wasRemovedByUser(e *Entry) bool {
	if e.Missing.IsZero() || time.Since(e.Missing) <= saveTime {
		return false
	}
	if e.Class.isGit() || e.Good.isAbsent() {
		return false
	}
	boxCouldRemoveIt := e.Good.isLink() || g.Unmounted() || slices.Contains(g.Switched, e.Path)
	return !boxCouldRemoveIt
}

// checkContent accepts what is now at an entry's path, or holds it.
func (g *Guard) checkContent(ctx context.Context, e *Entry, content Copy) error {
	if content.isAbsent() {
		return nil
	}
	if e.Class == hooks && content.isDir() && !e.Trusted.isLink() {
		return g.checkHooks(e)
	}
	if e.Class != folder && g.isStillMounted(e.Path) {
		if !content.equal(e.Good) {
			e.Changed = true
		}
		e.Trusted = content
		e.Good = content
		return nil
	}
	// The copy of a folder such as .direnv says nothing of its files, so it does not show that they are unchanged.
	isLoadedFolder := e.Class == loaded && content.isDir()
	if content.equal(e.Good) && !isLoadedFolder {
		return nil
	}

	objection := g.describeChange(ctx, e, content).objection()
	if objection == "" || g.isAccepted(e, content) {
		e.Good = content
		e.Changed = true
		return nil
	}
	return g.holdEntry(e, content, objection)
}

// describeChange gathers what is needed to judge an entry's new content.
func (g *Guard) describeChange(ctx context.Context, e *Entry, content Copy) change {
	c := change{class: e.Class, was: e.Good, now: content, unmounted: g.Unmounted()}
	if e.Good.isLink() {
		// Nothing may replace a link, so there is no more to find out.
		return c
	}

	switch {
	case e.Class == strayHead:
		c.isRepository = gitdir.HasHead(g.Root)
	case e.Class == config && content.isText():
		c.parsed, c.risky = g.judgeConfig(ctx, e, content)
	case e.Class == commondir && content.isText():
		c.leadsToGuarded = g.guardCommonOf(filepath.Dir(e.Path))
	}
	return c
}

// guardCommonOf guards the repository that the commondir file in dir leads to, and reports whether it could.
func (g *Guard) guardCommonOf(dir string) bool {
	common, err := gitdir.CommonOf(dir)
	if err != nil || g.treeOf(common) == "" {
		return false
	}
	g.addNewRepository(common)
	return true
}

// isAccepted reports whether the user has reviewed an entry's content and put it back. For git's controls, that counts
// only within the same run.
func (g *Guard) isAccepted(e *Entry, content Copy) bool {
	if e.Class.isGit() {
		return g.wasReleased(e.Path, content)
	}
	return g.verdictOn(e.Path, g.wholeVersion(e.Path, content)) == accepted
}

// wasReleased reports whether the user has put this content back at path during the run.
func (g *Guard) wasReleased(path string, content Copy) bool {
	return g.Quarantine.wasReleased(path, content, g.Start)
}

// holdEntry holds an entry's content and puts the last good content back.
func (g *Guard) holdEntry(e *Entry, content Copy, reason string) error {
	if err := g.hold(e.Path, e.Class, reason); err != nil {
		return err
	}
	if err := g.putBack(e); err != nil {
		return err
	}
	if e.Class != loaded {
		// No checkout brings back one of git's controls, and an approved file needs approval wherever it comes from.
		return nil
	}
	return g.History.Memory.distrust(g.wholeVersion(e.Path, content), e.Good)
}

// hold moves a path to the quarantine. For one of git's controls, that also stops the run.
func (g *Guard) hold(path string, kind class, reason string) error {
	return g.Quarantine.take(g.treeOf(path), Item{Path: path, Reason: reason, Stops: kind.isGit()})
}

// putBack writes an entry's last good content, and the hooks in it if it is a folder of those.
func (g *Guard) putBack(e *Entry) error {
	tree := g.treeOf(e.Path)
	errs := []error{e.Good.write(tree, e.Path)}
	for name, hook := range e.Hooks {
		errs = append(errs, hook.write(tree, filepath.Join(e.Path, name)))
	}
	if e.Class == loaded && e.Good.isDir() {
		// Such a folder cannot be put back. It is direnv's cache, which direnv makes anew.
		e.Good = nothing
	}
	return errors.Join(errs...)
}
