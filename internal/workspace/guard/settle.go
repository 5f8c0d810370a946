package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"boxenv/internal/base/hostfs"
)

// errInConflict ends a run. Once the conflicted version is held, the file has only one side's change, and the agent
// would commit that as the resolution.
var errInConflict = errors.New("it has a conflict that changes what it runs; accept it with `boxenv review`, " +
	"and resolve it on the host")

// Settle acts on the edits that Trace has ruled on. It reports whether the baseline or the quarantine has changed.
func (g *Guard) Settle(found *Edits) (changed bool, _ error) {
	var errs []error
	var held []string
	for _, e := range found.due {
		// The file may have changed again while git was asked.
		content := read(e.physical)
		switch {
		case e.ruling == ignoreIt:
			g.forgetNoticedAbove(e.path)
			g.pacer.done(e.path)
		case e.ruling == passIt:
			if e.isWhole(content) {
				g.pass(e)
				changed = true
			}
		case e.isToBeHeld(content):
			errs = append(errs, g.holdEdit(e))
			held = append(held, e.physical)
			changed = true
		default:
			// The next check judges the newer content.
			found.Waiting = true
		}
	}

	if len(held) > 0 {
		errs = append(errs, g.Quarantine.dropRepeats(held))
	}
	return changed, errors.Join(errs...)
}

// isWhole reports whether an edit is finished, given what is in its file now. Half a file must not become the version
// that is put back later.
func (e *edit) isWhole(content Copy) bool {
	if e.now.content.isAbsent() {
		return true
	}
	return content.equal(e.now.content) && !e.progress.writing
}

// isToBeHeld reports whether an edit that did not pass is held now, given what is in its file. A box must not be able
// to put that off for good by changing the file again and again.
func (e *edit) isToBeHeld(content Copy) bool {
	if content.equal(e.now.content) {
		return true
	}
	return e.progress.overdue() && runsAnew(e.now.reading, e.was, content)
}

// pass makes an edit the last good version of its file.
func (g *Guard) pass(e *edit) {
	if g.Latest == nil {
		g.Latest = map[string]Copy{}
	}
	g.Latest[e.path] = e.now.content
	g.pacer.done(e.path)
}

// holdEdit moves an edit's file to the quarantine, and puts back the version that last passed.
func (g *Guard) holdEdit(e *edit) error {
	g.pacer.done(e.path)

	// The version is remembered first, in case of kill -9, and is taken even if that fails. An installed program is
	// not remembered, since the user's own install would write the same file. If a box writes it again, it is held
	// again in any case.
	var errs []error
	if !e.isInstalled {
		errs = append(errs, g.History.Memory.distrust(e.now, e.was))
	}

	err := g.Quarantine.take(g.Root, Item{Path: e.physical, Reason: e.reason, AtSite: true})
	if errors.Is(err, fs.ErrNotExist) {
		// The file's folder has just been removed.
		return errors.Join(errs...)
	}
	errs = append(errs, err)
	if err != nil && disk.Exists(e.physical) {
		// The file could not be moved. To put the old version back now would destroy the only copy of the new one.
		return errors.Join(errs...)
	}

	if !e.isProgram {
		errs = append(errs, g.putBackFilesAt(e.path))
	}
	tooOften := g.pacer.held(e.path, time.Now())
	if tooOften {
		errs = append(errs, fmt.Errorf("%s: %w", g.relative(e.physical), ErrKeepsComingBack))
	}
	if e.inConflict {
		errs = append(errs, fmt.Errorf("%s: %w", g.relative(e.physical), errInConflict))
	}
	return errors.Join(errs...)
}

// putBackFilesAt writes the versions that last passed of the files at and below a path. There are several if a link had
// taken the place of a whole folder.
func (g *Guard) putBackFilesAt(held string) error {
	var errs []error
	for _, path := range sortedPaths(g.Settings, g.Latest) {
		if !hostfs.Within(path, held) {
			continue
		}
		physical := physicalPath(path)
		if hostfs.Within(physical, g.Root) {
			errs = append(errs, g.lastPassed(path).write(g.Root, physical))
		}
	}
	return errors.Join(errs...)
}
