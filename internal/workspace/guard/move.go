package guard

import (
	"errors"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// MoveFrom takes over the items of another quarantine, or of this one. newTop gives the path that the tree of each
// has now. If MoveFrom is cut short, it can be run again.
func (q Quarantine) MoveFrom(from Quarantine, newTop func(old string) string) error {
	for _, path := range (hostfs.Tree{}).Glob(from.Dir, "*"+itemSuffix) {
		item, err := store.LoadExisting[Item](path, itemVersion)
		if errors.Is(err, store.ErrDamaged) {
			continue
		}
		if err != nil {
			return err
		}

		pathInTree := strings.TrimPrefix(item.Path, item.Top)
		item.Top = newTop(item.Top)
		item.Path = item.Top + pathInTree
		if err := store.Save(filepath.Join(q.Dir, filepath.Base(path)), itemVersion, item); err != nil {
			return err
		}
	}

	// This brings the content of each item, and the damaged records as they are.
	return store.Merge(from.Dir, q.Dir)
}

// MoveFrom takes over another memory. Where both have a record of a file, this one comes to know all that either did.
// If MoveFrom is cut short, it can be run again.
func (m Memory) MoveFrom(from Memory) error {
	if m == from {
		return nil
	}
	for _, old := range from.records() {
		if !(hostfs.Tree{}).Exists(m.recordPath(old.Name)) {
			continue
		}
		err := m.edit(old.Name, func(r *record) bool {
			r.Unreviewed = append(r.Unreviewed, old.Unreviewed...)
			r.Accepted = append(r.Accepted, old.Accepted...)
			r.Damaged = r.Damaged || old.Damaged
			return true
		})
		if err != nil {
			return err
		}
	}

	// This brings the records that only the other memory has.
	return store.Merge(from.Dir, m.Dir)
}
