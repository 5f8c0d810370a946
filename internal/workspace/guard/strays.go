package guard

import (
	"errors"
	"io/fs"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// Strays says, of each held file whose record is damaged or gone, where it is.
func (q Quarantine) Strays() (notes []string) {
	for _, content := range (hostfs.Tree{}).Glob(q.Dir, "*.content") {
		record := strings.TrimSuffix(content, ".content") + itemSuffix
		if _, err := store.LoadExisting[Item](record, itemVersion); errors.Is(err, store.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
			notes = append(notes, record+" is damaged or gone, so it is unknown where a held file belongs; "+
				"read "+content+", then move it into the project or delete it")
		}
	}
	return notes
}
