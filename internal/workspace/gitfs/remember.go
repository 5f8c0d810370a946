package gitfs

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/workspace/gitfs/gitrules"

	"golang.org/x/sys/unix"
)

// Each question of the kernel's costs a box about 30 µs, and a commit has three hundred. It may remember an answer
// where git cannot be misled by that. Opening a file always reaches the filter, which gives the host's present content.
const remembered = 100 * time.Millisecond

// onlyOpened reports a file of which git learns nothing but by opening it.
func (r *Filter) onlyOpened(path string) bool {
	name, ok := strings.CutPrefix(path, r.RepositoryOf(path)+"/")
	return ok && !strings.HasSuffix(name, ".lock") &&
		(name == "HEAD" || name == "config" || name == "info/exclude" || strings.HasPrefix(name, "refs/") || isObject(name))
}

// isObject reports a loose one, whose name is its content's, or one that a git is making under a name of its own.
func isObject(name string) bool {
	folder, file := filepath.Split(name)
	return len(folder) == len("objects/ab/") && strings.HasPrefix(folder, "objects/") && (len(file) >= 38 || strings.HasPrefix(file, "tmp_obj_"))
}

// mayComeLate reports a name that git looks for again and again, and that a box may go without for a moment after the
// host has made it: a cache, a hook, or one that git never makes.
func (r *Filter) mayComeLate(path string) bool {
	repository := r.RepositoryOf(path)
	name := strings.TrimPrefix(path, repository+"/")
	return name == "commondir" && !gitrules.IsWorktree(repository) || strings.HasPrefix(name, "hooks/") || slices.Contains([]string{
		"refs/HEAD", "refs/tags/HEAD", "refs/heads/HEAD", "refs/remotes/HEAD", "info/grafts", "info/attributes", "rr-cache",
		"objects/info/alternates", "objects/info/commit-graph", "objects/info/commit-graphs", "objects/pack/multi-pack-index",
	}, name)
}

// forget is for a call on a path that the kernel took to be there. If the host has removed that, the kernel looks
// the whole path up again.
func forget(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return unix.ESTALE
	}
	return err
}
