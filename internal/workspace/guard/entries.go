package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// Entry is one path that is checked while the run lasts.
type Entry struct {
	Path    string
	Class   class
	Trusted Copy            // as the launch found it, or the host left it
	Good    Copy            // the latest content that was accepted
	Hooks   map[string]Copy // of a hooks folder
	Missing time.Time       // since when it has been gone
	Changed bool
}

// add guards a path and the links that lead to it. With atLaunch, what is there now is trusted.
func (b *Baseline) add(path string, kind class, atLaunch bool) {
	for i := 0; i < 8 && !hostfs.WithinAny(path, b.Filtered); i++ {
		if parent, err := (hostfs.Tree{}).Resolve(filepath.Dir(path)); err == nil && atLaunch {
			for _, link := range parent.Links {
				b.addEntry(link.Path, kind, true)
			}
		}
		path = filepath.Join(hostfs.Tree{}.Canonical(filepath.Dir(path)), filepath.Base(path))
		b.addEntry(path, kind, atLaunch)
		target, err := os.Readlink(path)
		if err != nil || !atLaunch {
			return
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = filepath.Clean(target)
	}
}

func (b *Baseline) addEntry(path string, kind class, atLaunch bool) {
	if b.top(path) == "" || path == b.Root || b.entry(path) != nil || slices.Contains(b.Controls.TrackedHooks, path) ||
		hostfs.WithinAny(path, b.Filtered) {
		return
	}
	e := &Entry{Path: path, Class: kind, Trusted: Copy{Mode: absent}}
	if b.unlock(path); atLaunch {
		e.Trusted = read(path)
		if kind == hooks {
			e.Hooks = readHooks(path)
		}
	}
	e.Good = e.Trusted
	b.Entries = append(b.Entries, e)
}

func (b *Baseline) entry(path string) *Entry {
	if at := slices.IndexFunc(b.Entries, func(e *Entry) bool { return e.Path == path }); at >= 0 {
		return b.Entries[at]
	}
	return nil
}

// outOfReach reports a path that the box has had read-only since the launch.
// Whatever happens to it is the host's doing.
func (s Scope) outOfReach(path string) bool {
	for mount, was := range s.Mounted {
		if hostfs.Within(path, mount) && hostfs.StampOf(mount).Inode == was {
			return true
		}
	}
	return false
}

// checkEntries starts at the entry with the number from.
func (g *Guard) checkEntries(ctx context.Context, from int) error {
	var errs []error
	for i := from; i < len(g.Entries); i++ { // A check can add entries.
		errs = append(errs, g.checkEntry(ctx, g.Entries[i]))
	}
	return errors.Join(errs...)
}

func (g *Guard) checkEntry(ctx context.Context, e *Entry) error {
	if !e.Class.isGit() && e.Good.Mode == absent && g.isBeingCheckedOut(ctx, e.Path) {
		e.Class = switched
	}
	if e.Class == switched {
		return g.checkSwitched(e)
	}
	if g.unlock(e.Path); hostfs.StampOf(e.Path) == (hostfs.Stamp{}) {
		if e.Missing.IsZero() {
			e.Missing = time.Now()
		}
		return nil
	}
	if parent, err := (hostfs.Tree{}).Resolve(filepath.Dir(e.Path)); err == nil && len(parent.Links) > 0 {
		return g.hold(parent.Links[0].Path, e.Class, "a link took the place of a folder above "+g.relative(e.Path))
	}
	// An editor may take a file away for a moment while it saves.
	if !e.Missing.IsZero() && time.Since(e.Missing) > time.Second && !e.Class.isGit() && !e.Good.isLink() &&
		!g.Unmounted() && e.Good.Mode != absent && !slices.Contains(g.Switched, e.Path) {
		e.Good, e.Changed = Copy{Mode: absent}, true
	}
	e.Missing = time.Time{}
	content := read(e.Path)
	switch {
	case content.Mode == absent:
		return nil
	case e.Class == hooks && content.isDir() && !e.Trusted.isLink():
		return g.checkHooks(e, g.outOfReach(e.Path))
	case g.outOfReach(e.Path) && e.Class != folder:
		e.Changed = e.Changed || !content.equal(e.Good)
		e.Trusted, e.Good = content, content
		return nil
	case content.equal(e.Good) && (!content.isDir() || e.Class != loaded):
		return nil
	}
	objection := g.examine(ctx, e, content).objection()
	if objection == "" || g.isAccepted(e, content) {
		e.Good, e.Changed = content, true
		return nil
	}
	if err := g.hold(e.Path, e.Class, objection); err != nil {
		return err
	}
	if err := g.putBack(e); err != nil {
		return err
	}
	if e.Class != loaded { // Git's controls are in no commit, and the rest needs approval anyway.
		return nil
	}
	return g.History.Memory.distrust(g.wholeVersion(e.Path, content), e.Good)
}

// isAccepted reports content that the user has put back. For git's controls, that holds only within the run.
func (g *Guard) isAccepted(e *Entry, content Copy) bool {
	if e.Class.isGit() {
		return g.Quarantine.released(e.Path, content, g.Start)
	}
	return g.verdictOn(e.Path, g.wholeVersion(e.Path, content)) == accepted
}

// examine gathers what is needed to judge an entry's new content.
func (g *Guard) examine(ctx context.Context, e *Entry, content Copy) change {
	c := change{class: e.Class, was: e.Good, now: content, unmounted: g.Unmounted()}
	switch {
	case e.Good.isLink():
	case e.Class == strayHead:
		c.isRepository = gitdir.HasHead(g.Root)
	case e.Class == config && content.isText():
		c.parsed, c.risky = g.judgeConfig(ctx, e, content)
	case e.Class == commondir && content.isText():
		if common, err := gitdir.CommonOf(filepath.Dir(e.Path)); err == nil && g.top(common) != "" {
			g.addRepository(common, false)
			c.leadsToGuarded = true
		}
	}
	return c
}

func readHooks(dir string) map[string]Copy {
	found := map[string]Copy{}
	for _, entry := range (hostfs.Tree{}).List(dir) {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			found[entry.Name()] = read(filepath.Join(dir, entry.Name()))
		}
	}
	return found
}

func (g *Guard) checkHooks(e *Entry, mounted bool) error {
	now := readHooks(e.Path)
	if e.Good = read(e.Path); mounted {
		e.Hooks = now
		return nil
	}
	var errs []error
	for name, content := range now {
		path := filepath.Join(e.Path, name)
		was, existed := e.Hooks[name]
		if existed && content.equal(was) || content.isText() && git.IsLFSHook(content.Data) ||
			g.Quarantine.released(path, content, g.Start) {
			continue
		}
		errs = append(errs, g.hold(path, hooks, "git would run it as a hook"))
		if existed { // The old hook comes back even if the new one could not be held: that one must not stay.
			errs = append(errs, was.write(g.top(path), path))
		}
	}
	return errors.Join(errs...)
}

// hold moves a path to quarantine. For one of git's controls, that also stops the run.
func (g *Guard) hold(path string, kind class, reason string) error {
	return g.Quarantine.take(g.top(path), Item{Path: path, Reason: reason, Stops: kind.isGit()})
}

func (g *Guard) putBack(e *Entry) error {
	top := g.top(e.Path)
	errs := []error{e.Good.write(top, e.Path)}
	for name, hook := range e.Hooks {
		errs = append(errs, hook.write(top, filepath.Join(e.Path, name)))
	}
	if e.Good.isDir() && e.Class == loaded {
		e.Good = Copy{Mode: absent} // direnv makes its cache anew.
	}
	return errors.Join(errs...)
}
