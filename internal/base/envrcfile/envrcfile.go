// Package envrcfile recognises a folder's .envrc, for the packages that need no more of direnv than that.
package envrcfile

import (
	"errors"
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

// ErrDamaged reports a block whose markers do not pair up.
var ErrDamaged = errors.New("the boxenv block in .envrc has lost a marker; delete what is left of it")

// WithoutBlock returns the content of an .envrc as it was before boxenv's block was added.
func WithoutBlock(content string) (string, error) {
	for strings.Contains(content, BlockBegin) {
		before, rest, _ := strings.Cut(content, BlockBegin)
		block, after, closed := strings.Cut(rest, BlockEnd)
		if !closed || strings.Contains(block, BlockBegin) {
			return "", ErrDamaged
		}

		// An editor may have converted the file's line endings since the block was added.
		newline := "\n"
		if strings.HasPrefix(block, "\r\n") {
			newline = "\r\n"
		}
		before = strings.TrimSuffix(before, newline)
		after = strings.TrimPrefix(after, newline)
		if before != "" && after != "" && !strings.HasSuffix(before, "\n") {
			before += newline
		}
		content = before + after
	}
	if strings.Contains(content, BlockEnd) {
		return "", ErrDamaged
	}
	return content, nil
}
