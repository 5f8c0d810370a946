package treesync

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// clockTick is longer than a tick of the clock that gives files their times.
const clockTick = 12 * time.Millisecond

// ignoreRuleFiles are the names of the files that can change what git ignores.
var ignoreRuleFiles = []string{".gitignore", "exclude", "config"}

// Receive makes these trees like the local side's. Its other end is Trees.Send.
func (c *Copy) Receive(w *Wire) error {
	// Without a manifest no entry has a token, and so every file is compared by its content.
	c.given, _ = store.LoadExisting[entries](c.Manifest, manifestVersion)

	have, ignored, err := c.scan()
	if err != nil {
		return err
	}
	c.addOneWayFiles(have)

	r := receiver{Copy: c, wire: w, have: have, listedFolders: map[string]bool{}, listed: entries{}}
	if err := r.receive(); err != nil {
		return err
	}
	c.given = have
	c.ignored = ignored

	if r.ignoreRulesChanged && len(ignored) > 0 {
		if err := c.removeNoLongerIgnored(); err != nil {
			return err
		}
	}
	if len(r.listedFolders) == 0 {
		return nil // Nothing has changed, so the manifest is still true.
	}

	// After this pause, any change by the command gives a file a stamp other than the recorded one.
	time.Sleep(clockTick)
	return store.Save(c.Manifest, manifestVersion, have)
}

// addOneWayFiles adds those that were given and still exist, as they were given. So what a run here has changed in
// one of them lasts until the file changes on the local side.
func (c *Copy) addOneWayFiles(have entries) {
	for key, e := range c.given {
		if c.isOneWay(key) && (hostfs.Tree{}).Exists(c.pathOf(key)) {
			have[key] = e
		}
	}
}

// removeNoLongerIgnored removes what an earlier run has left here and git has stopped ignoring. It would otherwise
// pass for this run's work.
func (c *Copy) removeNoLongerIgnored() error {
	now, ignored, err := c.scan()
	if err != nil {
		return err
	}
	c.ignored = ignored

	var errs []error
	for key := range now {
		if _, given := c.given[key]; !given {
			errs = append(errs, c.remove(key))
		}
	}
	return errors.Join(errs...)
}

// receiver is the state of one Receive.
type receiver struct {
	*Copy

	wire *Wire
	// have describes these trees, and is kept up to date as they change.
	have entries
	// listedFolders has the folders that differ on the local side, and listed has their entries there.
	listedFolders map[string]bool
	listed        entries
	// ignoreRulesChanged says that git may now ignore other files than before.
	ignoreRulesChanged bool
}

func (r *receiver) receive() error {
	if err := r.sendDigests(); err != nil {
		return err
	}
	if err := r.readListing(); err != nil {
		return err
	}
	if err := r.removeUnlisted(); err != nil {
		return err
	}
	if err := r.askForFiles(); err != nil {
		return err
	}
	return r.wire.readTurn(0, r.takeFile)
}

func (r *receiver) sendDigests() error {
	for dir, digest := range r.have.digests() {
		r.wire.send(record{Kind: kindFolder, Key: dir, Token: digest})
	}
	return r.wire.EndTurn()
}

func (r *receiver) readListing() error {
	dir := ""
	return r.wire.readTurn(0, func(item record) error {
		if item.Kind == kindFolder {
			dir = item.Key
			r.listedFolders[dir] = true
			return nil
		}

		key := dir + "/" + item.Key
		if _, _, ok := r.find(key); ok {
			r.listed[key] = entry{Mode: item.Mode, Token: item.Token}
		}
		return nil
	})
}

// removeUnlisted removes what a listed folder lacks on the local side, or has with another type.
func (r *receiver) removeUnlisted() error {
	for _, key := range slices.Sorted(maps.Keys(r.have)) {
		if !r.listedFolders[filepath.Dir(key)] {
			continue
		}
		if theirs, ok := r.listed[key]; ok && theirs.Mode.Type() == r.have[key].Mode.Type() {
			continue
		}

		r.noteChange(key)
		delete(r.have, key)
		if err := r.remove(key); err != nil {
			return err
		}
	}
	return nil
}

// askForFiles makes the listed folders, and asks for each listed file whose token or mode differs here.
func (r *receiver) askForFiles() error {
	for _, key := range slices.Sorted(maps.Keys(r.listed)) {
		theirs := r.listed[key]
		ours, known := r.have[key]

		// Something that git ignores may be in the place of a new entry.
		if !known && !r.isOneWay(key) {
			if err := r.remove(key); err != nil {
				return err
			}
		}

		switch {
		case theirs.Mode.IsDir():
			r.have[key] = theirs
			if err := r.change(key, record{Kind: kindFile, Mode: theirs.Mode}, nil); err != nil {
				return err
			}
		case ours.Mode != theirs.Mode:
			r.wire.send(record{Kind: kindWant, Key: key})
		case ours.Token != theirs.Token:
			// The content may still be the same, as it is after the work of a run here was applied there.
			r.wire.send(record{Kind: kindWant, Key: key, Data: hashOf(r.pathOf(key), theirs.Mode)})
		}
	}
	return r.wire.EndTurn()
}

// takeFile handles the answer to one wanted file, which is the file itself or word that it is the same.
func (r *receiver) takeFile(answer record) error {
	key := answer.Key
	if answer.Kind == kindFile {
		r.noteChange(key)
		if err := r.change(key, answer, &contentReader{wire: r.wire}); err != nil {
			return err
		}
	}

	e := r.listed[key]
	if info, err := os.Lstat(r.pathOf(key)); err == nil {
		e.Stamp = hostfs.StampFromInfo(info).Sum()
	}
	r.have[key] = e
	return nil
}

// noteChange comes before each file is changed. The user's global config of git is in a one-way tree.
func (r *receiver) noteChange(key string) {
	if r.isOneWay(key) || slices.Contains(ignoreRuleFiles, filepath.Base(key)) {
		r.ignoreRulesChanged = true
	}
}
