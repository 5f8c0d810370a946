// Package gitindex describes git's index, and is the only code that reads the bytes of one. It never starts git.
//
// A box writes the index. So the reader refuses a file in which git could find other entries than it does.
package gitindex

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
)

// Entry is a file in the index, or in a tree.
type Entry struct {
	// Tag is the letter that `git ls-files -v` prints for the entry's flags.
	Tag byte
	// Stage is Merged, or the digit 1, 2 or 3 for the base, our side and their side of a conflict.
	Stage byte
	// Intent says that the file was added with --intent-to-add, so that git has none of its content.
	Intent bool
	// Mode is one of the Mode constants.
	Mode string
	// Hash names the file's blob, or a submodule's commit.
	Hash string
	// Path is relative to the work tree.
	Path string
}

// Index is the entries of git's index, without their cached file times.
type Index []Entry

// These are the modes of an entry, as git prints them.
const (
	ModeFile      = "100644"
	ModeProgram   = "100755"
	ModeSymlink   = "120000"
	ModeSubmodule = "160000"
)

// Merged is the Stage of an entry that has no conflict.
const Merged = '0'

// These are the values of Tag that boxenv tells apart.
const (
	TagPlain             = 'H'
	tagAssumed           = 'h'
	tagSkipped           = 'S'
	tagAssumedAndSkipped = 's'
)

// Blob returns the entry for an ordinary file whose content is the blob hash.
func Blob(path, hash string) Entry {
	return Entry{Stage: Merged, Mode: ModeFile, Hash: hash, Path: path}
}

// FileEntry returns the entry for a file, a program or a link, whichever mode says.
func FileEntry(path, hash string, mode fs.FileMode) Entry {
	const ownerExecutes = 0o100

	entry := Blob(path, hash)
	switch {
	case mode.Type() == fs.ModeSymlink:
		entry.Mode = ModeSymlink
	case mode&ownerExecutes != 0:
		entry.Mode = ModeProgram
	}
	return entry
}

// FileMode returns the mode that git gives the file, or zero for a submodule.
func (e Entry) FileMode() fs.FileMode {
	switch e.Mode {
	case ModeFile:
		return 0o644
	case ModeProgram:
		return 0o755
	case ModeSymlink:
		return fs.ModeSymlink | 0o777
	}
	return 0
}

// IsFile reports a file, a program or a symbolic link.
func (e Entry) IsFile() bool {
	return e.Mode == ModeFile || e.Mode == ModeProgram || e.Mode == ModeSymlink
}

// HasBlob reports an entry whose content has to be in the repository. A submodule's is in another repository, and
// a file that is only intended has none yet.
func (e Entry) HasBlob() bool { return e.Mode != ModeSubmodule && !e.Intent }

// Skipped reports an entry that is marked skip-worktree, as a sparse checkout does to the files that it leaves out.
func (e Entry) Skipped() bool { return e.Tag == tagSkipped || e.Tag == tagAssumedAndSkipped }

// Assumed reports an entry that is marked assume-unchanged.
func (e Entry) Assumed() bool { return e.Tag == tagAssumed || e.Tag == tagAssumedAndSkipped }

// Where returns the entries for which keep is true.
func (index Index) Where(keep func(Entry) bool) Index {
	var kept Index
	for _, entry := range index {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Links returns the entries that are other repositories, less any whose path leads out of the work tree.
func (index Index) Links() Index {
	return index.Where(func(e Entry) bool { return e.Mode == ModeSubmodule && filepath.IsLocal(e.Path) })
}

// Paths returns the path of each entry.
func (index Index) Paths() []string {
	var paths []string
	for _, entry := range index {
		paths = append(paths, entry.Path)
	}
	return paths
}

// ByPath groups the entries by their path. A file in conflict has one entry for each side.
func (index Index) ByPath() map[string]Index {
	groups := make(map[string]Index, len(index))
	for _, entry := range index {
		groups[entry.Path] = append(groups[entry.Path], entry)
	}
	return groups
}

// FromGroups undoes ByPath. The entries come in git's order.
func FromGroups(groups map[string]Index) Index {
	var index Index
	for _, group := range groups {
		index = append(index, group...)
	}
	slices.SortFunc(index, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Stage, b.Stage))
	})
	return index
}
