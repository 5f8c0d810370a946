package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// BetweenRuns is the part of the guard that needs no open run. It holds an unreviewed version that has come back into
// a work tree, and puts back what the user accepts.
type BetweenRuns struct {
	// Scope needs only its Root, Layout, Extra and Allow.
	Scope      Scope
	Quarantine Quarantine
	Memory     Memory
}

// Accept puts an item back, and remembers its content as reviewed.
func (b BetweenRuns) Accept(item Item) error {
	if b.isWorkTreeFile(item) {
		if err := b.Memory.accept(b.versionOf(item)); err != nil {
			return err
		}
	}
	return b.Quarantine.Release(item)
}

// isWorkTreeFile reports whether an item is a file that a checkout could bring back, and not one of git's controls.
func (b BetweenRuns) isWorkTreeFile(item Item) bool {
	name, inside := strings.CutPrefix(item.Path, b.Scope.Root+"/")
	inGitFolder := strings.Contains("/"+name+"/", "/.git/")
	return inside && !inGitFolder && !item.Stops
}

// versionOf returns a held item's content as a version of the file that it was taken from.
func (b BetweenRuns) versionOf(item Item) version {
	name := workTreesIn(b.Scope.Root, b.Scope.Layout).name(item.Path)
	reading, _ := b.Scope.Extra.Finder().ReadingAt(name) // Of a file at no site, every byte matters.
	return version{name: name, content: read(b.Quarantine.Content(item)), reading: reading}
}

// HasWork reports, at next to no cost, whether HoldReturned could find anything.
func (b BetweenRuns) HasWork() bool {
	if _, err := os.Lstat(b.Memory.Dir); err == nil {
		return true
	}
	// The memory may have yet to be filled from the quarantine.
	return len(disk.List(b.Quarantine.Dir)) > 0
}

// HoldReturned holds each unreviewed version that is in the work tree, as after the user's own checkout of a branch
// that a box has committed to.
func (b BetweenRuns) HoldReturned() error {
	errs := []error{b.migrate()}
	trees := workTreesIn(b.Scope.Root, b.Scope.Layout)
	finder := b.Scope.Extra.Finder()

	var held []string
	for _, r := range b.Memory.records() {
		reading, _ := finder.ReadingAt(r.Name) // Of a file at no site, every byte matters.
		for _, root := range trees {
			path := filepath.Join(root, r.Name)
			now := version{name: r.Name, content: readWithoutLinks(root, r.Name), reading: reading}
			if r.verdictOn(now) != unreviewed || b.Scope.Allows(path) {
				continue
			}

			item := Item{Path: path, Reason: reasonReturned, AtSite: true}
			if err := b.Quarantine.take(b.Scope.Root, item); err != nil {
				errs = append(errs, err)
				continue
			}
			held = append(held, path)
			if r.verdictOn(now.withContent(r.Fallback)) != unreviewed {
				errs = append(errs, r.Fallback.write(b.Scope.Root, path))
			}
		}
	}

	if len(held) > 0 {
		errs = append(errs, b.Quarantine.dropRepeats(held))
	}
	return errors.Join(errs...)
}
