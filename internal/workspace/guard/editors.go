package guard

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/text"
)

// scratchNames lists patterns for the files that an editor keeps beside one that is open: Vim's and Kate's swap files,
// backups, Emacs's unsaved text, and what JetBrains IDEs write before they rename. No tool loads such a file.
var scratchNames = []string{".*.sw[a-z]", ".*.kate-swp", "*~", "#*#", "*___jb_tmp___", "*___jb_old___"}

// isEditorsScratchFile reports whether the file at path is one of those and cannot be executed, or is Emacs's lock.
func isEditorsScratchFile(path string, content Copy) bool {
	if content.isLink() {
		return isEmacsLock(path, content.Data)
	}
	isExecutable := content.Mode&0o111 != 0
	return content.Mode.IsRegular() && !isExecutable && text.Matches(scratchNames, filepath.Base(path))
}

// isEmacsLock reports whether a link is like Emacs's lock, which leads nowhere: its target names a user and a process.
func isEmacsLock(path string, target []byte) bool {
	if !strings.HasPrefix(filepath.Base(path), ".#") || bytes.ContainsRune(target, '/') {
		return false
	}
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
