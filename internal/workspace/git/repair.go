package git

import (
	"strings"

	"boxenv/internal/base/store"
)

// PutFile writes a file under dir in one step, and follows no link that leads out of dir.
func PutFile(dir, name string, file File) error {
	return store.Put(dir, name, file.Mode, strings.NewReader(string(file.Data)))
}
