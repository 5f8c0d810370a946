package guard

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/store"
)

const (
	memoryVersion = 1
	recordSuffix  = ".file"
)

// Memory is what the guard knows, from run to run, of each version of a guarded file. Without it, a box could commit
// its version, and a later checkout would seem to be the user's own. All work trees of a project share one memory.
type Memory struct {
	// Dir is the folder that has a record for each file.
	Dir string
}

// verdict is what is known of a version.
type verdict int

const (
	// unheardOf is for a version of which nothing is known.
	unheardOf verdict = iota
	// unreviewed is for a version that was held, or came into git during a run, and that the user has not accepted.
	unreviewed
	// accepted is for a version that the user has reviewed and put back.
	accepted
)

// record is what is known of one file. It is stored, so its fields keep their names.
type record struct {
	// Name is the file's path in a work tree.
	Name string
	// Unreviewed lists the keys of the unreviewed versions.
	Unreviewed []string
	// Accepted lists the keys of the accepted versions.
	Accepted []string
	// Fallback takes the place of an unreviewed version that comes back while no run is open.
	Fallback Copy
	// Damaged is set if an earlier record was lost, so that any version in git may be an unreviewed one.
	Damaged bool
}

func (r record) verdictOn(v version) verdict {
	keys := v.keys()
	switch {
	case overlap(keys, r.Accepted):
		return accepted
	case overlap(keys, r.Unreviewed):
		return unreviewed
	}
	return unheardOf
}

func (m Memory) recordPath(name string) string {
	return filepath.Join(m.Dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(name)))+recordSuffix)
}

// load returns a file's record, which is empty if there is none. If the record cannot be read, load returns an empty
// one that is marked as damaged, along with the error.
func (m Memory) load(name string) (record, error) {
	r, err := store.LoadExisting[record](m.recordPath(name), memoryVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return record{Name: name, Fallback: nothing}, nil
	}
	if err != nil {
		return record{Name: name, Fallback: nothing, Damaged: true}, err
	}
	return r, nil
}

func (m Memory) verdictOn(v version) verdict {
	r, _ := m.load(v.name) // A record that cannot be read accepts nothing.
	return r.verdictOn(v)
}

// records returns all the records that can be read.
func (m Memory) records() []record {
	var all []record
	for _, entry := range disk.List(m.Dir) {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		r, err := store.LoadExisting[record](filepath.Join(m.Dir, entry.Name()), memoryVersion)
		if err == nil {
			all = append(all, r)
		}
	}
	return all
}

// edit calls change on a file's record under the memory's lock, and saves the record if change returns true. A damaged
// record is replaced by one that says so.
func (m Memory) edit(name string, change func(*record) bool) error {
	return store.Locked(filepath.Join(m.Dir, "lock"), func() error {
		r, err := m.load(name)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		if !change(&r) {
			return nil
		}
		return store.Save(m.recordPath(name), memoryVersion, r)
	})
}

// distrust notes a version as unreviewed, unless the user has accepted it. fallback is the file's last good content.
func (m Memory) distrust(v version, fallback Copy) error {
	// The two may differ only in their mode, and so share keys. The good one must not become unreviewed as well.
	keys := without(v.keys(), v.withContent(fallback).keys())
	if len(keys) == 0 {
		return nil
	}

	return m.edit(v.name, func(r *record) bool {
		if r.verdictOn(v) == accepted {
			return false
		}
		newKeys := without(keys, r.Unreviewed)
		if len(newKeys) == 0 && r.Fallback.equal(fallback) {
			return false
		}
		r.Unreviewed = append(r.Unreviewed, newKeys...)
		r.Fallback = fallback
		return true
	})
}

// accept notes that the user has reviewed a version.
func (m Memory) accept(v version) error {
	keys := v.keys()
	if len(keys) == 0 {
		return nil
	}

	return m.edit(v.name, func(r *record) bool {
		r.Unreviewed = without(r.Unreviewed, keys)
		r.Accepted = append(r.Accepted, keys...)
		r.Fallback = v.content
		return true
	})
}

// unreadDir is the folder that has an empty file for each unread commit, under the commit's hash.
func (m Memory) unreadDir() string { return filepath.Join(m.Dir, "unread") }

// markUnread notes commits that came during a run and could not be examined. No version is ever trusted because one of
// them has it.
func (m Memory) markUnread(commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	if err := os.MkdirAll(m.unreadDir(), 0o700); err != nil {
		return err
	}
	for _, commit := range commits {
		if err := os.WriteFile(filepath.Join(m.unreadDir(), commit), nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// unread returns the set of the commits that markUnread has noted.
func (m Memory) unread() map[string]bool {
	commits := map[string]bool{}
	for _, entry := range disk.List(m.unreadDir()) {
		commits[entry.Name()] = true
	}
	return commits
}
