package gitfs

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Each question of the kernel's costs a box about 50 µs, and a commit has four hundred. It may remember an answer
// where git cannot be misled by that. Opening a file always reaches the filter, which gives the host's present content.
const remembered = 100 * time.Millisecond

// onlyOpened reports a file of which git learns nothing but by opening it.
func (r Rules) onlyOpened(path string) bool {
	name, ok := strings.CutPrefix(path, r.repository(path)+"/")
	return ok && !strings.HasSuffix(name, ".lock") &&
		(name == "HEAD" || name == "config" || name == "info/exclude" || strings.HasPrefix(name, "refs/") || isObject(name))
}

// isObject reports a loose one, whose name is its content's.
func isObject(name string) bool {
	folder, file := filepath.Split(name)
	return len(folder) == len("objects/ab/") && strings.HasPrefix(folder, "objects/") && len(file) >= 38
}

// neverMade reports a name that git looks for again and again, and does not make.
func (r Rules) neverMade(path string) bool {
	repository := r.repository(path)
	name := strings.TrimPrefix(path, repository+"/")
	return name == "commondir" && !isWorktree(repository) ||
		slices.Contains([]string{"refs/HEAD", "refs/tags/HEAD", "refs/heads/HEAD", "refs/remotes/HEAD"}, name)
}

// forget is for a call on a path that the kernel took to be there. If the host has removed that, the kernel looks
// the whole path up again.
func forget(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return unix.ESTALE
	}
	return err
}
