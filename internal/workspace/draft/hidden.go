package draft

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// A draft that is a copy has the files that are hidden from its boxes too. It still has them once the user has deleted
// their own, when no rule finds them any more. So it remembers which they are.

func (d *Draft) hiddenFile() string { return filepath.Join(d.dir(), "hidden") }

// hidden returns the paths, from the project's root, that have been hidden in the draft's runs.
func (d *Draft) hidden() ([]string, error) {
	names, err := store.LoadExisting[[]string](d.hiddenFile(), formatVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// NoteHidden adds the paths that a run hides, before its box starts. The draft is locked.
func (d *Draft) NoteHidden(paths []string) error {
	if d.Overlay {
		return nil
	}
	names, err := d.hidden()
	if err != nil {
		return err
	}
	known := len(names)
	for _, path := range paths {
		if name := d.project.Relative(path); name != path && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == known {
		return nil
	}
	return store.Save(d.hiddenFile(), formatVersion, names)
}

// Stranded returns those paths that the host no longer has and the copy does, each with whether it is a folder.
func (d *Draft) Stranded() (map[string]bool, error) {
	names, err := d.hidden()
	if err != nil {
		return nil, err
	}
	files, stranded := hostfs.Tree{}.Canonical(d.Files()), map[string]bool{}
	for _, name := range names {
		path, own := filepath.Join(d.project.Root, name), filepath.Join(files, name)
		info, err := os.Lstat(own)
		if err == nil && d.Shadows(path) && (hostfs.Tree{}).Diverted(own) == "" {
			stranded[path] = info.IsDir()
		}
	}
	return stranded, nil
}
