package guard

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/policy/sites"
)

// A check of the sites and the programs on PATH has three steps. Guard.Edits finds what has changed, in this file.
// History.Trace asks git where each change has come from, in trace.go. Guard.Settle acts, in settle.go. Trace may be
// slow, so it is the one step that needs no lock. The steps are the same during a run and after it.

// These tell the user why a file is held.
const (
	reasonRuns     = "it changes what an editor, agent or hook manager would run"
	reasonEnvrc    = "direnv would stop at it, and an agent started in that folder would not be boxed"
	reasonProgram  = "it is new on your PATH, and would run in place of another program"
	reasonReturned = "it came during an earlier run, and you have not accepted it"
)

// ruling is what becomes of an edit.
type ruling int

const (
	// holdIt moves the file to the quarantine.
	holdIt ruling = iota
	// passIt leaves the file, and makes it the version that a later edit is compared with.
	passIt
	// askGit leaves the decision to Trace, which passes a version that History trusts.
	askGit
	// ignoreIt is for a new site in an ignored folder, such as the .vscode that comes with an installed package.
	ignoreIt
)

// siteChange describes a file at a site that is no longer as it last passed.
type siteChange struct {
	reading sites.Reading
	// launch, was and now are the file at the launch, as it last passed, and as it is.
	launch, was, now Copy
	// allowed is set if guard.allow matches the file.
	allowed bool
	// hostOnly is set if no box can have written the file.
	hostOnly bool
	// verdict is what the memory knows of the new version.
	verdict verdict
}

func (c siteChange) rule() ruling {
	runsSomethingNew := runsAnew(c.reading, c.was, c.now) && runsAnew(c.reading, c.launch, c.now)
	switch {
	case c.allowed, !runsSomethingNew, c.verdict == accepted:
		return passIt
	case c.verdict == unreviewed:
		// This comes before hostOnly, since the user's own checkout can bring back a box's version.
		return holdIt
	case c.hostOnly:
		return passIt
	}
	return askGit
}

// edit is a changed file at a site, or a new program.
type edit struct {
	// path is the file's path as its site spells it, which may lead through links.
	path string
	// physical is where the file really is.
	physical string
	// was is the version that last passed.
	was      Copy
	now      version
	ruling   ruling
	reason   string
	progress progress

	// newSiteIn is the folder that contains the file's site, if the site is new and git may ignore that folder.
	newSiteIn string
	isProgram bool
	// isInstalled is set by Trace for a program in a folder that git ignores, which no checkout can bring back.
	isInstalled bool
	// inConflict is set by Trace for a file in which git waits for a conflict to be resolved.
	inConflict bool
}

// Edits is what one check has found.
type Edits struct {
	// Waiting is set if some changes are not settled yet, so that another check has to follow soon.
	Waiting bool

	// patient is set if the box is still running.
	patient bool
	// due lists the edits that are to be judged now.
	due   []*edit
	trees workTrees
}

// Empty reports whether there is nothing to judge now.
func (found *Edits) Empty() bool { return len(found.due) == 0 }

// Edits reads the sites and the folders on PATH, and returns what has changed. patient is for a box that is still
// running, and leaves out for a moment whatever is still being written.
func (g *Guard) Edits(patient bool) *Edits { return g.findEdits(nil, patient) }

// holdEdits makes a whole check at once, for when the box is gone. paths is as for findEdits.
func (g *Guard) holdEdits(ctx context.Context, paths []string) error {
	found := g.findEdits(paths, false)
	g.History.Trace(ctx, found)
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := g.Settle(found)
	return err
}

// findEdits is like Edits, and also searches for new sites among paths, which must not lie in an ignored folder.
func (g *Guard) findEdits(paths []string, patient bool) *Edits {
	found := &Edits{patient: patient, trees: workTreesIn(g.Root, g.Layout)}
	g.pacer.forgetStale(time.Now())

	edits := g.siteEdits(paths, found.trees)
	edits = append(edits, g.programEdits(found.trees)...)
	if !patient {
		found.due = edits
		return found
	}

	edits = slices.DeleteFunc(edits, func(e *edit) bool { return e.isProgram && isOfVirtualEnv(e.path) })
	if len(edits) == 0 {
		return found
	}
	gitBusy := g.isGitBusy(found.trees)
	for _, e := range edits {
		e.progress = progress{
			waited:  g.pacer.waited(e.path, time.Now()),
			writing: isBeingWritten(e.physical, e.now.content),
			gitBusy: gitBusy,
		}
		if e.progress.due() {
			found.due = append(found.due, e)
		}
		if e.progress.writing || gitBusy {
			found.Waiting = true
		}
	}
	return found
}

// isGitBusy reports whether git is at work in the project or in a work tree inside it.
func (g *Guard) isGitBusy(trees workTrees) bool {
	roots := slices.Clone(trees)
	for _, tree := range g.WorkTrees {
		roots = append(roots, tree.Root)
	}
	return g.Layout.IsBusy(roots, quietTime)
}

// siteEdits returns the files at sites that are no longer as they last passed.
func (g *Guard) siteEdits(paths []string, trees workTrees) []*edit {
	g.forgetNoticedThatAreGone()
	notIgnored := slices.Concat(g.Sites, g.sitesAmong(paths))
	noticed := g.sitesAmong(slices.Collect(maps.Keys(g.Noticed)))
	allSites := slices.Concat(notIgnored, noticed)
	slices.Sort(allSites)
	allSites = slices.Compact(allSites)
	files := g.readSites(allSites, g.Settings)

	var edits []*edit
	for _, path := range sortedPaths(files, g.Settings, g.Latest) {
		content, exists := files[path]
		if !exists {
			content = nothing
		}
		if content.equal(g.lastPassed(path)) {
			continue
		}

		site := g.siteOf(path, allSites)
		e := g.newSiteEdit(site, path, content, trees)
		if filepath.Base(path) == envrcfile.Name {
			// direnv stops at an .envrc in an ignored folder too, so newSiteIn stays empty.
			e.reason = reasonEnvrc
		} else if !slices.Contains(notIgnored, site) {
			e.newSiteIn = filepath.Dir(site)
		}
		edits = append(edits, e)
	}
	return edits
}

// newSiteEdit returns the edit for a file at a site, with as much of a ruling as can be given without git.
func (g *Guard) newSiteEdit(site, path string, content Copy, trees workTrees) *edit {
	physical := physicalPath(path)
	now := version{name: trees.name(physical), content: content, reading: g.readingAt(site, path)}

	launch := g.atLaunch(path)
	if launch.isAbsent() {
		// A new worktree may have been given a copy of the project's own file.
		launch = g.atLaunch(filepath.Join(g.Root, trees.name(path)))
	}
	c := siteChange{
		reading:  now.reading,
		launch:   launch,
		was:      g.lastPassed(path),
		now:      content,
		allowed:  g.Allows(path) || g.Allows(physical),
		hostOnly: g.onlyHostWrites(physical),
		verdict:  g.verdictOn(physical, now),
	}
	return &edit{path: path, physical: physical, was: c.was, now: now, ruling: c.rule(), reason: reasonRuns}
}

// verdictOn returns what is known of the version that is at path. The memory cannot recognise a file that is too large
// to be copied, but the quarantine can if the user has put it back during this run.
func (g *Guard) verdictOn(path string, v version) verdict {
	if g.wasReleased(path, v.content) {
		return accepted
	}
	return g.History.Memory.verdictOn(v)
}

// sortedPaths returns the paths of several sets of files, each once.
func sortedPaths(sets ...map[string]Copy) []string {
	var paths []string
	for _, set := range sets {
		paths = slices.AppendSeq(paths, maps.Keys(set))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
