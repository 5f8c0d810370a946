package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
)

// This file judges the files at sites and the programs on PATH. It does so in the same way during a run and after it,
// and does not care how a change was noticed. A check has three steps: Edits reads, Trace asks git, and Settle acts.
// Trace may be slow, so it is the one step that needs no lock.

// Why a file is held.
const (
	reasonRuns     = "it changes what an editor, agent or hook manager would run"
	reasonEnvrc    = "direnv would stop at it, and an agent started in that folder would not be boxed"
	reasonProgram  = "it is new on your PATH, and would run in place of another program"
	reasonReturned = "it came during an earlier run, and you have not accepted it"
)

// ruling is what becomes of an edit.
type ruling int

const (
	holdIt   ruling = iota
	passIt          // it stays, and is what a later edit is compared with
	askGit          // it passes if History trusts it
	ignoreIt        // it lies in an ignored folder, as a package's own settings do
)

// siteChange is a file at a site that is no longer as it was last passed.
type siteChange struct {
	reading          sites.Reading
	launch, was, now Copy
	allowed          bool // by guard.allow
	hostOnly         bool // no box can have written it
	verdict          verdict
}

func (c siteChange) rule() ruling {
	switch {
	case c.allowed, !runsAnew(c.reading, c.was, c.now), !runsAnew(c.reading, c.launch, c.now), c.verdict == accepted:
		return passIt
	case c.verdict == unreviewed:
		return holdIt
	case c.hostOnly:
		return passIt
	}
	return askGit
}

// edit is a changed file that is due to be judged.
type edit struct {
	path, physical string // as the site spells it, and where the file is
	was            Copy
	now            version
	ruling         ruling
	reason         string
	progress       progress
	newSiteIn      string // the folder of its site, if that is new and may be an ignored one
	isProgram      bool
	inConflict     bool // git waits for it to be resolved
	isInstalled    bool // it is a program in a folder that git ignores, so no checkout brings it back
}

// Edits is one check's findings.
type Edits struct {
	// Waiting reports that some changes are not settled yet, so that another check has to follow soon.
	Waiting bool

	patient bool // the box is still running
	due     []*edit
	trees   workTrees
}

// Empty reports that nothing is due.
func (found *Edits) Empty() bool { return len(found.due) == 0 }

// Edits reads the sites and the folders on PATH. With patient, it leaves out what is still being written.
func (g *Guard) Edits(patient bool) *Edits { return g.edits(nil, patient) }

// edits also looks for sites among paths, which are known not to lie in an ignored folder.
func (g *Guard) edits(paths []string, patient bool) *Edits {
	found := &Edits{patient: patient, trees: workTreesIn(g.Root, g.Layout)}
	gitBusy := sync.OnceValue(func() bool {
		nested := slices.Clone(found.trees)
		for _, tree := range g.WorkTrees {
			nested = append(nested, tree.Root)
		}
		return g.Layout.IsBusy(nested, quietTime)
	})
	g.pacer.forgetStale(time.Now())
	for _, e := range slices.Concat(g.siteEdits(paths, found.trees), g.programEdits(found.trees)) {
		if patient && e.isProgram && isOfVirtualEnv(e.path) {
			continue
		}
		if patient {
			e.progress = progress{
				waited:  g.pacer.waited(e.path, time.Now()),
				writing: isBeingWritten(e.physical, e.now.content),
				gitBusy: gitBusy(),
			}
		}
		if e.progress.due() {
			found.due = append(found.due, e)
		}
		found.Waiting = found.Waiting || e.progress.writing || e.progress.gitBusy
	}
	return found
}

// lastPassed returns a file at a site as the guard last let it be.
func (b *Baseline) lastPassed(path string) Copy {
	if content, changed := b.Latest[path]; changed {
		return content
	}
	return b.atLaunch(path)
}

func (b *Baseline) atLaunch(path string) Copy {
	if content, existed := b.Settings[path]; existed {
		return content
	}
	return Copy{Mode: absent}
}

// sortedKeys returns the paths of several sets of files, each once.
func sortedKeys(sets ...map[string]Copy) []string {
	var paths []string
	for _, set := range sets {
		paths = slices.AppendSeq(paths, maps.Keys(set))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (g *Guard) siteEdits(paths []string, trees workTrees) []*edit {
	maps.DeleteFunc(g.Noticed, func(path string, _ bool) bool {
		return hostfs.StampOf(filepath.Join(g.Root, path)) == hostfs.Stamp{}
	})
	sure := slices.Concat(g.Sites, g.sitesIn(paths))
	sites := slices.Concat(sure, g.sitesIn(slices.Collect(maps.Keys(g.Noticed))))
	slices.Sort(sites)
	sites = slices.Compact(sites)
	now := g.readSites(sites, g.Settings)

	var edits []*edit
	for _, path := range sortedKeys(now, g.Settings, g.Latest) {
		content, exists := now[path]
		if !exists {
			content = Copy{Mode: absent}
		}
		e := &edit{path: path, was: g.lastPassed(path), reason: reasonRuns}
		if content.equal(e.was) {
			continue
		}
		e.physical = physicalPath(path)
		e.now = version{name: trees.name(e.physical), content: content}
		site := g.siteOf(path, sites)
		e.now.reading = g.readingAt(site, path)
		if filepath.Base(path) == envrcName { // It counts in an ignored folder too.
			e.reason = reasonEnvrc
		} else if !slices.Contains(sure, site) {
			e.newSiteIn = filepath.Dir(site)
		}
		e.ruling = g.describe(e, trees).rule()
		edits = append(edits, e)
	}
	return edits
}

// siteOf returns the site by which a file is judged: the outermost one that can run it. sites are in order.
func (b *Baseline) siteOf(path string, sites []string) string {
	found := path
	for _, site := range sites {
		if !hostfs.Within(path, site) {
			continue
		}
		found = site
		if !b.readingAt(site, path).Never {
			break
		}
	}
	return found
}

// describe gathers what is needed to rule on an edit.
func (g *Guard) describe(e *edit, trees workTrees) siteChange {
	c := siteChange{
		reading: e.now.reading, launch: g.atLaunch(e.path), was: e.was, now: e.now.content,
		allowed: g.Allows(e.path) || g.Allows(e.physical), hostOnly: g.onlyHostWrites(e.physical),
		verdict: g.verdictOn(e.physical, e.now),
	}
	if c.launch.Mode == absent { // A new worktree may have a copy of the project's own.
		c.launch = g.atLaunch(filepath.Join(g.Root, trees.name(e.path)))
	}
	return c
}

// verdictOn also knows of what is too large to be remembered, if the user has put that back during this run.
func (g *Guard) verdictOn(path string, v version) verdict {
	if g.Quarantine.released(path, v.content, g.Start) {
		return accepted
	}
	return g.History.Memory.verdictOn(v)
}

// Trace finds out where the edits have come from. If ctx ends meanwhile, they must not be settled.
func (h *History) Trace(ctx context.Context, found *Edits) {
	ignored := map[string]bool{}
	var unknown []*edit
	var versions []version
	for _, e := range found.due {
		if e.ruling != passIt && e.newSiteIn != "" && h.ignores(ctx, found.trees.name(e.newSiteIn+"/"), ignored) {
			e.ruling = ignoreIt
		}
		if e.isProgram {
			e.isInstalled = h.ignores(ctx, filepath.Dir(e.now.name), ignored)
		}
		if e.ruling == askGit {
			unknown = append(unknown, e)
			versions = append(versions, e.now)
		}
	}
	for at, trusted := range h.trusts(ctx, versions) {
		unknown[at].ruling = holdIt
		if trusted {
			unknown[at].ruling = passIt
		}
	}
	for _, e := range found.due {
		e.inConflict = found.patient && e.ruling == holdIt && h.Repo.Dir != "" && h.Repo.InConflict(ctx, e.physical)
	}
}

// ignores reports whether git ignores a folder. It asks from the top down, and keeps the answers in known.
func (h *History) ignores(ctx context.Context, dir string, known map[string]bool) bool {
	dir = filepath.Clean(dir)
	if dir == "." || !filepath.IsLocal(dir) || h.Repo.Dir == "" {
		return false
	}
	if _, asked := known[dir]; !asked {
		known[dir] = h.ignores(ctx, filepath.Dir(dir), known) || h.Repo.Ignores(ctx, "./"+dir)
	}
	return known[dir]
}

// Settle holds the edits that did not pass. It reports whether the baseline has changed.
func (g *Guard) Settle(found *Edits) (changed bool, _ error) {
	var errs []error
	var held []string
	for _, e := range found.due {
		content := read(e.physical)
		switch unchanged := content.equal(e.now.content); {
		case e.ruling == ignoreIt:
			maps.DeleteFunc(g.Noticed, func(path string, _ bool) bool {
				return hostfs.Within(e.path, filepath.Join(g.Root, path))
			})
			g.pacer.done(e.path)
		case e.ruling == passIt:
			// Half a file must not become what is put back later.
			if e.now.content.Mode == absent || unchanged && !e.progress.writing {
				g.pass(e)
				changed = true
			}
		case unchanged, e.progress.overdue() && runsAnew(e.now.reading, e.was, content):
			errs = append(errs, g.holdEdit(e))
			held = append(held, e.physical)
		default: // It has changed again, and is judged again.
			found.Waiting = true
		}
	}
	if len(held) > 0 {
		errs = append(errs, g.Quarantine.dropRepeats(held))
	}
	return changed || len(held) > 0, errors.Join(errs...)
}

// pass makes an edit the last good version.
func (g *Guard) pass(e *edit) {
	if g.Latest == nil {
		g.Latest = map[string]Copy{}
	}
	g.Latest[e.path] = e.now.content
	g.pacer.done(e.path)
}

func (g *Guard) holdEdit(e *edit) error {
	g.pacer.done(e.path)
	var errs []error
	// It is remembered first, in case of kill -9, and is taken even if that fails. An installed program is not, since
	// the user's own install would write the same file. A box that writes it again loses it again in any case.
	if !e.isInstalled {
		errs = append(errs, g.History.Memory.distrust(e.now, e.was))
	}
	err := g.Quarantine.take(g.Root, Item{Path: e.physical, Reason: e.reason, AtSite: true})
	if errors.Is(err, fs.ErrNotExist) { // Its folder has just gone.
		return errors.Join(errs...)
	}
	errs = append(errs, err)
	if err != nil && (hostfs.Tree{}).Exists(e.physical) { // It has not been moved, and must not be overwritten.
		return errors.Join(errs...)
	}
	// A link may have taken the place of a whole folder.
	for _, old := range sortedKeys(g.Settings, g.Latest) {
		if !e.isProgram && hostfs.Within(old, e.path) && hostfs.Within(physicalPath(old), g.Root) {
			errs = append(errs, g.lastPassed(old).write(g.Root, physicalPath(old)))
		}
	}
	if g.pacer.held(e.path, time.Now()) {
		errs = append(errs, fmt.Errorf("%s: %w", g.relative(e.physical), ErrKeepsComingBack))
	}
	if e.inConflict {
		errs = append(errs, fmt.Errorf("%s: %w", g.relative(e.physical), errInConflict))
	}
	return errors.Join(errs...)
}

// errInConflict ends a run. The file now has only one side's change, and the agent would commit that as the resolution.
var errInConflict = errors.New("it has a conflict that changes what it runs; accept it with `boxenv review`, " +
	"and resolve it on the host")

// holdEdits is a whole check at once, for when the box is gone.
func (g *Guard) holdEdits(ctx context.Context, paths []string) error {
	found := g.edits(paths, false)
	g.History.Trace(ctx, found)
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := g.Settle(found)
	return err
}
