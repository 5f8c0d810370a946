package gitfs

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// This file says what a box sees at a path. That is one of three files, and the path of that file is called its place:
//
//   - the box's own version, if it has written one that lies aside;
//   - a view, which the filter makes from the host's file to hide a secret or the filter's own marks;
//   - or else the host's file.

// locate returns the place of what the box sees at path.
func (f *Filter) locate(path string, class gitrules.Class) (place string, _ unix.Stat_t, _ error) {
	if class == gitrules.Hidden {
		return f.locateHidden(path)
	}

	hosts, hostErr := lstat(path)
	isFolderOnHost := hostErr == nil && isDir(hosts)
	if class.IsDirect() || class == gitrules.Fixed || isFolderOnHost {
		return path, hosts, hostErr
	}

	f.refreshOwnConfig(path)
	own, err := lstat(f.aside.of(path))
	if err == nil && !isOnlyAParent(isDir(own), class) {
		return f.aside.of(path), own, nil
	}

	if hostErr == nil && f.refreshView(path, class) {
		view, err := lstat(f.aside.view(path))
		return f.aside.view(path), view, err
	}
	return path, hosts, hostErr
}

// isOnlyAParent reports whether what lies aside is there only to contain other files. Where a box's folders are made on
// the host, a folder that lies aside cannot be one that the box has made.
func isOnlyAParent(isFolder bool, class gitrules.Class) bool {
	return isFolder && class.TakesFolders()
}

// locateHidden returns the view of a hidden file. Of a hidden folder, a box sees nothing at all.
func (f *Filter) locateHidden(path string) (place string, _ unix.Stat_t, _ error) {
	hosts, err := lstat(path)
	if err != nil || !isRegular(hosts) || !slices.Contains(f.Hidden, path) {
		return "", unix.Stat_t{}, unix.EACCES
	}

	place = f.aside.view(path)
	stamp := hostfs.StampOf(path)
	if stamp != f.views[path] {
		var shown []byte
		if f.ViewOfHidden != nil {
			shown = f.ViewOfHidden(path)
		}
		// If this fails, the box sees the earlier view or gets the error of lstat, and the next call tries again.
		if err := f.aside.put(place, bytes.NewReader(shown), unix.Stat_t{Mode: 0o444}); err == nil {
			f.views[path] = stamp
		}
	}

	view, err := lstat(place)
	return place, view, err
}

// refreshView reports whether the host's file at path has marks, so that the box sees a view of it. It brings that view
// up to date.
func (f *Filter) refreshView(path string, class gitrules.Class) bool {
	switch class { //nolint:exhaustive // No other file gets marks.
	case gitrules.Index:
		return f.refreshIndexView(path)
	case gitrules.Config:
		return f.refreshConfigView(path)
	}
	return false
}

// list returns the type of each entry that the box sees in a folder. Where both have a name, the host's type counts.
func (f *Filter) list(path string) (map[string]fs.FileMode, error) {
	types := map[string]fs.FileMode{}

	ownDir, ownErr := openFolder(f.aside.of(path))
	if ownErr == nil {
		defer ownDir.Close()
		entries, err := ownDir.ReadDir(-1)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			class := f.Classify(filepath.Join(path, entry.Name()))
			if !isOnlyAParent(entry.IsDir(), class) {
				types[entry.Name()] = entry.Type()
			}
		}
	}

	hostsDir, err := openFolder(path)
	if err != nil && ownErr == nil {
		// Only the box has this folder.
		return types, nil
	}
	if err != nil {
		return nil, err
	}
	defer hostsDir.Close()
	entries, err := hostsDir.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		types[entry.Name()] = entry.Type()
	}
	return types, nil
}

// readLink returns the target of the link that the box sees at path.
func (f *Filter) readLink(path string, class gitrules.Class) ([]byte, error) {
	place, _, err := f.locate(path, class)
	if err != nil {
		return nil, err
	}
	return readLink(place)
}
