package draft

import (
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// A draft that is a copy also has the files that are hidden from its boxes. It still has them after the user has
// deleted their own, when no rule finds them any more. So it remembers which they are, and they stay hidden.

func (d *Draft) hiddenFile() string { return filepath.Join(d.dir(), "hidden") }

// loadHidden returns the paths, relative to the project's root, that have been hidden in any of the draft's runs.
func (d *Draft) loadHidden() ([]string, error) {
	return store.Load[[]string](d.hiddenFile(), formatVersion)
}

// NoteHidden remembers the paths that a run hides. It is called before that run's box starts, with the draft locked.
func (d *Draft) NoteHidden(paths []string) error {
	if d.Overlay {
		return nil // An overlay has no copies of the user's files.
	}

	hidden, err := d.loadHidden()
	if err != nil {
		return err
	}
	knownCount := len(hidden)

	for _, path := range paths {
		relative := d.project.Relative(path)
		isInProject := relative != path
		if isInProject && !slices.Contains(hidden, relative) {
			hidden = append(hidden, relative)
		}
	}

	if len(hidden) == knownCount {
		return nil
	}
	return store.Save(d.hiddenFile(), formatVersion, hidden)
}

// Stranded returns the hidden paths that the copy still has, while the host no longer does. It maps each to whether it
// is a folder.
func (d *Draft) Stranded() (map[string]bool, error) {
	hidden, err := d.loadHidden()
	if err != nil {
		return nil, err
	}

	var disk hostfs.Tree
	files := disk.Canonical(d.Files())

	stranded := map[string]bool{}
	for _, relative := range hidden {
		inCopy := filepath.Join(files, relative)
		info, err := os.Lstat(inCopy)
		if err != nil {
			continue
		}

		// What the path reaches through a link is not the copy of the hidden file.
		onHost := filepath.Join(d.project.Root, relative)
		if d.Shadows(onHost) && disk.Diverted(inCopy) == "" {
			stranded[onHost] = info.IsDir()
		}
	}
	return stranded, nil
}
