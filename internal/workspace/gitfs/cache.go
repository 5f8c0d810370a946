package gitfs

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/workspace/gitfs/gitrules"
)

// A commit makes some hundreds of requests, and each goes to another process and back. So the kernel may cache an
// answer for a moment wherever git cannot be misled by that, which saves nearly half of a commit.
//
// No verdict rests on a cached answer. Every write reaches the filter, and so does every open, which gives the host's
// present content.

// cacheTime is how long the kernel may keep an answer.
const cacheTime = 100 * time.Millisecond

// isOnlyOpened reports whether git learns about a file only by opening it, and never from its size or time. The kernel
// may then cache what the name stands for.
func (f *Filter) isOnlyOpened(path string) bool {
	name, ok := strings.CutPrefix(path, f.RepositoryOf(path)+"/")
	if !ok || strings.HasSuffix(name, lockSuffix) {
		return false
	}
	if name == "HEAD" || name == "config" || name == "info/exclude" {
		return true
	}
	return strings.HasPrefix(name, "refs/") || isLooseObject(name)
}

// isLooseObject reports whether a name in a git folder is that of a loose object, which never changes, or of one that
// a git is still writing under a name of its own.
func isLooseObject(name string) bool {
	// The first two digits of the hash name the folder, and the others the file.
	const shortestName = 38
	folder, file := filepath.Split(name)
	if !strings.HasPrefix(folder, "objects/") || len(folder) != len("objects/ab/") {
		return false
	}
	return len(file) >= shortestName || strings.HasPrefix(file, "tmp_obj_")
}

// rarelyPresent lists names that git tries again and again and mostly does not find.
var rarelyPresent = []string{
	"refs/HEAD", "refs/tags/HEAD", "refs/heads/HEAD", "refs/remotes/HEAD",
	"info/grafts", "info/attributes", "rr-cache",
	"objects/info/alternates", "objects/info/commit-graph", "objects/info/commit-graphs",
	"objects/pack/multi-pack-index",
}

// mayCacheAbsence reports whether a box can do without a file for a moment after the host has made it. That goes for a
// cache, a hook, and a name that git never makes.
func (f *Filter) mayCacheAbsence(path string) bool {
	repository := f.RepositoryOf(path)
	name := strings.TrimPrefix(path, repository+"/")
	if name == "commondir" {
		return !gitrules.IsWorktree(repository)
	}
	return strings.HasPrefix(name, "hooks/") || slices.Contains(rarelyPresent, name)
}

// staleIfAbsent is for a call on a path that the kernel may have cached as present. If the host has removed it since,
// ESTALE makes the kernel resolve the whole path again.
func staleIfAbsent(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return unix.ESTALE
	}
	return err
}
