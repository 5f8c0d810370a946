package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/plan"
)

// prepareLayers makes each overlay's layer ready for a run.
func prepareLayers(overlays []plan.Mount) error {
	for _, m := range overlays {
		if err := makeLayer(m); err != nil {
			return err
		}
		if err := omit(m); err != nil {
			return err
		}
	}
	return nil
}

// makeLayer makes an empty layer, unless there is one. The work folder comes last, so it shows that a layer is whole.
func makeLayer(m plan.Mount) error {
	if _, err := os.Stat(m.Work); err == nil {
		return nil
	}
	if err := store.RemoveAll(m.Upper); err != nil {
		return err
	}
	if err := os.MkdirAll(m.Upper, 0o700); err != nil {
		return err
	}
	return os.Mkdir(m.Work, 0o700)
}

// omit marks each name that a cache omits as deleted in its layer, along with whatever a wildcard matches today.
//
// It has to be done before every run, because a box can remove a mark. To do so it creates and removes a file of that
// name, at a time when the host has none.
func omit(m plan.Mount) error {
	names := slices.DeleteFunc(slices.Clone(m.Omit), hasWildcard)
	for _, entry := range omittedEntries(m) {
		names = append(names, entry.Name())
	}

	for _, name := range names {
		if err := markDeleted(m.Upper, name); err != nil {
			return err
		}
	}
	return nil
}

func hasWildcard(pattern string) bool {
	return strings.Contains(pattern, "*")
}

// omittedEntries returns the entries at the top of a cache that a box is not to see. It reads the cache only if one
// of the patterns has a wildcard, and otherwise returns none.
func omittedEntries(m plan.Mount) []fs.DirEntry {
	if !slices.ContainsFunc(m.Omit, hasWildcard) {
		return nil
	}

	// If the user cannot list the cache, a box cannot either.
	entries, _ := os.ReadDir(m.Source)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return !text.Matches(m.Omit, entry.Name())
	})
}

// markDeleted hides the host's file at a path below dir, which is a folder of a layer. It follows no link.
func markDeleted(dir, path string) error {
	name, rest, isDeeper := strings.Cut(path, "/")
	entry := filepath.Join(dir, name)
	if hidesHost(entry) {
		return nil
	}

	if isDeeper {
		if err := os.MkdirAll(entry, 0o700); err != nil {
			return err
		}
		return markDeleted(entry, rest)
	}

	// A folder that a box has made here would be merged with the host's, so it has to go.
	if err := store.RemoveAll(entry); err != nil {
		return err
	}
	// An overlay takes the character device with the number 0 as the mark of a deleted name.
	return unix.Mknod(entry, unix.S_IFCHR, 0)
}

// hidesHost reports whether a path in a layer already hides whatever the host has there. Anything but a folder does.
// A folder does if the overlay has marked it as opaque.
func hidesHost(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	if !info.IsDir() {
		return true
	}

	opaque := make([]byte, 1)
	_, err = unix.Lgetxattr(path, "user.overlay.opaque", opaque)
	return err == nil && opaque[0] == 'y'
}
