package guard

import (
	"errors"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// MoveFrom takes over the items of another quarantine, or of this one, each for its tree as rename gives that. It can be run again.
func (q Quarantine) MoveFrom(from Quarantine, rename func(top string) string) error {
	for _, path := range (hostfs.Tree{}).Glob(from.Dir, "*"+itemSuffix) {
		item, err := store.LoadExisting[Item](path, itemVersion)
		if errors.Is(err, store.ErrDamaged) {
			continue
		} else if err != nil {
			return err
		}
		top := rename(item.Top)
		item.Top, item.Path = top, top+strings.TrimPrefix(item.Path, item.Top)
		if err := store.Save(filepath.Join(q.Dir, filepath.Base(path)), itemVersion, item); err != nil {
			return err
		}
	}
	return store.Merge(from.Dir, q.Dir)
}

// MoveFrom takes over another memory. Where both know of a file, this one comes to know all that either did.
// It can be run again.
func (m Memory) MoveFrom(from Memory) error {
	if m == from {
		return nil
	}
	for _, old := range from.records() {
		if !(hostfs.Tree{}).Exists(m.recordPath(old.Name)) {
			continue // Its file is moved below.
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
	return store.Merge(from.Dir, m.Dir)
}
