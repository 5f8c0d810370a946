// Package envrcfile recognises a folder's .envrc, for the packages that need no more of direnv than that.
package envrcfile

import (
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
)

// Name is the name of the file that direnv loads.
const Name = ".envrc"

// BlockBegin and BlockEnd are the lines around what `boxenv init` adds to that file.
const (
	BlockBegin = "# >>> boxenv >>>"
	BlockEnd   = "# <<< boxenv <<<"
)

// HasBlock reports whether the .envrc in dir has boxenv's block. A file that cannot be read has none.
func HasBlock(dir string) bool {
	data, err := store.Read(os.OpenFile, filepath.Join(dir, Name), text.MaxFile)
	if err != nil {
		return false
	}
	return strings.Contains(string(data), BlockBegin)
}
