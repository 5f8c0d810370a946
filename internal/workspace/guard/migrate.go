package guard

import (
	"path/filepath"
	"time"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/store"
)

// migratedMarker is the name of the empty file that a memory has once migrate has run.
const migratedMarker = "recalled"

// migrate fills the memory, once, from a quarantine that an older boxenv has kept without one.
func (b BetweenRuns) migrate() error {
	marker := filepath.Join(b.Memory.Dir, migratedMarker)
	if disk.Exists(marker) {
		return nil
	}

	for _, path := range disk.Glob(b.Quarantine.Dir, "*"+itemSuffix) {
		item, err := loadItem(path)
		if err != nil {
			// The review tells the user of a record that cannot be read.
			continue
		}
		if err := b.rememberOldItem(item); err != nil {
			return err
		}
	}
	return store.Write(marker, nil, 0o600)
}

// rememberOldItem notes a held file of a site as unreviewed. It leaves out a version that the user has put back, or
// that is in the work tree by now.
func (b BetweenRuns) rememberOldItem(item Item) error {
	// In these old records, only the stored reason tells the user's own displaced file from a box's.
	if item.Reason == reasonReplaced || !b.isWorkTreeFile(item) {
		return nil
	}

	v := b.versionOf(item)
	_, atSite := b.Scope.Extra.Finder().ReadingAt(v.name)
	if !atSite || v.name == envrcfile.Name {
		// The project's own .envrc has a site's name, but direnv asks the user about each version of it.
		return nil
	}

	present := read(item.Path)
	if v.content.equal(present) || b.Quarantine.wasReleased(item.Path, v.content, time.Time{}) {
		return nil
	}
	return b.Memory.distrust(v, present)
}
