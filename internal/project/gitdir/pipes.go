package gitdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
)

// WouldWaitOn reports a pipe that git would open, or a link in one of its folders that leads to a pipe or a device.
func (l Layout) WouldWaitOn(path string, mode fs.FileMode) bool {
	inGit := l.Common != "" && hostfs.Within(path, l.Common) || strings.Contains(strings.TrimPrefix(path, l.Root), "/.git/")
	if mode == fs.ModeSymlink && inGit {
		if target, err := (hostfs.Tree{}).Resolve(path); err == nil && target.Path != os.DevNull {
			mode = target.Info.Mode()
		}
	}
	return mode&(fs.ModeNamedPipe|fs.ModeDevice) != 0 && (inGit || strings.HasPrefix(filepath.Base(path), ".git"))
}
