package gitdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
)

// WouldWaitOn reports whether git could wait for good on the file at path, whose type is mode. Git does so when it
// opens a named pipe, and a box can leave one wherever git reads: in a git folder, or under a name such as .gitignore.
// Devices count too, and so does a link in a git folder that leads to a pipe or a device.
func (l Layout) WouldWaitOn(path string, mode fs.FileMode) bool {
	if !l.IsGitsFile(path) {
		return false
	}

	if mode == fs.ModeSymlink && l.isInGitFolder(path) {
		target, err := hostfs.Tree{}.Resolve(path)
		if err != nil || target.Path == os.DevNull {
			return false
		}
		mode = target.Info.Mode()
	}
	return mode&(fs.ModeNamedPipe|fs.ModeDevice) != 0
}

// IsGitsFile reports a path that git reads for its own purposes, and not as part of the user's work.
func (l Layout) IsGitsFile(path string) bool {
	return l.isInGitFolder(path) || strings.HasPrefix(filepath.Base(path), ".git")
}

// isInGitFolder reports a path in this repository's git folder, or in that of one nested in its work tree.
func (l Layout) isInGitFolder(path string) bool {
	if l.Common != "" && hostfs.Within(path, l.Common) {
		return true
	}
	return strings.Contains(strings.TrimPrefix(path, l.Root), "/.git/")
}
