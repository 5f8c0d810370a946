package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// BetweenRuns is the guard's work in a work tree while no run is open there: it holds what has come back, and puts back
// what the user accepts.
type BetweenRuns struct {
	Scope      Scope // only Root, Layout, Extra and Allow matter
	Quarantine Quarantine
	Memory     Memory
}

// versionAt returns content as a version of the file at path.
func (k BetweenRuns) versionAt(path string, content Copy) version {
	name := workTreesIn(k.Scope.Root, k.Scope.Layout).name(path)
	reading, _ := k.Scope.Extra.Finder().ReadingAt(name)
	return version{name: name, content: content, reading: reading}
}

// isWorkTreeFile reports an item that a checkout could bring back.
func (k BetweenRuns) isWorkTreeFile(item Item) bool {
	name, inside := strings.CutPrefix(item.Path, k.Scope.Root+"/")
	return inside && !item.Stops && !strings.Contains("/"+name+"/", "/.git/")
}

// Accept puts an item back, and remembers its content as reviewed.
func (k BetweenRuns) Accept(item Item) error {
	if k.isWorkTreeFile(item) {
		if err := k.Memory.accept(k.versionAt(item.Path, read(k.Quarantine.Content(item)))); err != nil {
			return err
		}
	}
	return k.Quarantine.Release(item)
}

// HasWork reports, at next to no cost, whether HoldReturned could find anything.
func (k BetweenRuns) HasWork() bool {
	if _, err := os.Lstat(k.Memory.Dir); err == nil {
		return true
	}
	return len(hostfs.Tree{}.List(k.Quarantine.Dir)) > 0
}

// HoldReturned holds each unreviewed version that is in the work tree, as after the user's own checkout.
func (k BetweenRuns) HoldReturned() error {
	errs := []error{k.recallOldItems()}
	var held []string
	trees, readingOf := workTreesIn(k.Scope.Root, k.Scope.Layout), k.Scope.Extra.Finder().ReadingAt
	for _, r := range k.Memory.records() {
		reading, _ := readingOf(r.Name)
		for _, root := range trees {
			path := filepath.Join(root, r.Name)
			now := version{name: r.Name, content: readWithoutLinks(root, r.Name), reading: reading}
			if r.verdictOn(now) != unreviewed || k.Scope.Allows(path) {
				continue
			}
			item := Item{Path: path, Reason: reasonReturned, AtSite: true}
			if err := k.Quarantine.take(k.Scope.Root, item); err != nil {
				errs = append(errs, err)
				continue
			}
			held = append(held, path)
			if r.verdictOn(version{content: r.Fallback, reading: reading}) != unreviewed {
				errs = append(errs, r.Fallback.write(k.Scope.Root, path))
			}
		}
	}
	if len(held) > 0 {
		errs = append(errs, k.Quarantine.dropRepeats(held))
	}
	return errors.Join(errs...)
}

// recallOldItems fills a new memory from what a boxenv without one has held. It leaves out a version that the user
// has put back, or that is in the work tree by now.
func (k BetweenRuns) recallOldItems() error {
	done := filepath.Join(k.Memory.Dir, "recalled")
	if (hostfs.Tree{}).Exists(done) {
		return nil
	}
	readingOf := k.Scope.Extra.Finder().ReadingAt
	for _, path := range (hostfs.Tree{}).Glob(k.Quarantine.Dir, "*"+itemSuffix) {
		item, err := store.LoadPacked[Item](path, itemVersion)
		if err != nil || item.Reason == reasonReplaced || !k.isWorkTreeFile(item) {
			continue // Review reports a record that cannot be read.
		}
		v := k.versionAt(item.Path, read(k.Quarantine.Content(item)))
		_, atSite := readingOf(v.name)
		wasPutBack, present := k.Quarantine.released(item.Path, v.content, time.Time{}), read(item.Path)
		if !atSite || v.name == envrcName || wasPutBack || v.content.equal(present) {
			continue
		}
		if err := k.Memory.distrust(v, present); err != nil {
			return err
		}
	}
	return store.Write(done, nil, 0o600)
}
