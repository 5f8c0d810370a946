package guard

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
)

// Entry is one of git's controls or of the files that direnv loads. It need not exist. It is stored, so its fields keep
// their names.
type Entry struct {
	// Path has no link in its folder.
	Path  string
	Class class
	// Trusted is the content that the launch found, or that the host has left since.
	Trusted Copy
	// Good is the latest content that was accepted. It is put back when a change is held.
	Good Copy
	// Hooks has the trusted files of a hooks folder, by name.
	Hooks map[string]Copy
	// Missing is when the path was first found to be gone. It is zero while something is there.
	Missing time.Time
	// Changed is set if a change has been left in place.
	Changed bool
}

// maxLinkChain is how many links in a row are followed from an entry's path.
const maxLinkChain = 8

// trust guards a path at the launch, and trusts what is there. It does the same for the links on the way to the path,
// and for whatever a link at the path leads to.
func (b *Baseline) trust(path string, kind class) {
	for range maxLinkChain {
		if b.isFiltered(path) {
			return
		}
		if parent, err := disk.Resolve(filepath.Dir(path)); err == nil {
			for _, link := range parent.Links {
				b.trustEntry(link.Path, kind)
			}
		}
		path = resolveFolder(path)
		b.trustEntry(path, kind)

		target, err := os.Readlink(path)
		if err != nil {
			// The path is no link, so the chain ends here.
			return
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = filepath.Clean(target)
	}
}

func (b *Baseline) trustEntry(path string, kind class) {
	e := b.addEntry(path, kind)
	if e == nil {
		return
	}
	e.Trusted = read(path)
	e.Good = e.Trusted
	if kind == hooks {
		e.Hooks = readHooks(path)
	}
}

// addNew guards a path that has come into sight during the run. Whatever is there counts as new.
func (b *Baseline) addNew(path string, kind class) {
	if !b.isFiltered(path) {
		b.addEntry(resolveFolder(path), kind)
	}
}

// addEntry adds an entry that trusts no content, and returns it. It returns nil if the path needs none.
func (b *Baseline) addEntry(path string, kind class) *Entry {
	if !b.needsEntry(path) {
		return nil
	}
	b.restoreAccess(path)
	e := &Entry{Path: path, Class: kind, Trusted: nothing, Good: nothing}
	b.Entries = append(b.Entries, e)
	return e
}

func (b *Baseline) needsEntry(path string) bool {
	if b.treeOf(path) == "" || path == b.Root || b.isFiltered(path) {
		// A box cannot replace it unchecked.
		return false
	}
	if slices.Contains(b.Controls.TrackedHooks, path) {
		// Checkouts have to write it, so it is guarded as a site.
		return false
	}
	return b.entry(path) == nil
}

// entry returns the entry for path, or nil.
func (b *Baseline) entry(path string) *Entry {
	for _, e := range b.Entries {
		if e.Path == path {
			return e
		}
	}
	return nil
}

// isInEntry reports whether path is, or lies in, an entry other than a repository's own folder.
func (b *Baseline) isInEntry(path string) bool {
	for _, e := range b.Entries {
		if e.Class != folder && hostfs.Within(path, e.Path) {
			return true
		}
	}
	return false
}
