package journal

import (
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// This file reads the entries that are open, whichever process has begun them.

// Active reports whether a work tree has a writable run that is not finished.
func Active(p project.Project) bool { return len(entriesIn(p)) > 0 }

// InUse returns the IDs of the checkpoints of all runs that are not finished. Pruning has to keep those.
func InUse(dirs project.Dirs) []string {
	var ids []string
	for _, e := range openEntries(dirs) {
		ids = append(ids, e.Checkpoint)
	}
	return ids
}

// entriesIn returns the open entries of one work tree, oldest first.
func entriesIn(p project.Project) []*Entry {
	var entries []*Entry
	for _, e := range openEntries(p.Dirs) {
		if e.Project.Root == p.Root {
			entries = append(entries, e)
		}
	}
	return entries
}

// openEntries returns the open entries of all projects, oldest first. Recover deals with those that cannot be read.
func openEntries(dirs project.Dirs) []*Entry {
	entries, _ := loadEntries(dirs)
	return entries
}

// unreadableEntry is an entry of which only the folder is known.
type unreadableEntry struct {
	*Entry

	// err is why its record cannot be read.
	err error
}

func loadEntries(dirs project.Dirs) (entries []*Entry, unreadable []unreadableEntry) {
	for _, folder := range (hostfs.Tree{}).List(runsDir(dirs)) {
		e := &Entry{dir: filepath.Join(runsDir(dirs), folder.Name())}

		stored, err := store.LoadExisting[record](e.path(recordFileName), formatVersion)
		if err != nil {
			unreadable = append(unreadable, unreadableEntry{Entry: e, err: err})
			continue
		}

		e.record = stored
		e.attachGuard()
		entries = append(entries, e)
	}
	return entries, unreadable
}
