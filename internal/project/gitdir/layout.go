// Package gitdir finds the folders of a git repository, and answers the questions that need only their files.
// It never starts git.
//
// A box can write these folders. So each file is read up to a limit and never from a pipe, and a file that points
// to a repository counts only if that repository points back.
package gitdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// Layout is where a work tree keeps its repository. All paths are canonical. Layouts are stored.
type Layout struct {
	// Root is the work tree.
	Root string
	// Dir is the folder with the work tree's own HEAD and index.
	Dir string
	// Common is the folder with the objects, refs and config that all worktrees share.
	Common string
}

// ErrNoRepository reports a folder without a .git entry.
var ErrNoRepository = errors.New("not a git repository")

const (
	// maxPointer is the size of the largest file that is read for the path in it.
	maxPointer = 8 << 10
	// headPrefix is how much of HEAD is read to tell whether git accepts it.
	headPrefix = 256
)

// Open finds the repository whose work tree is root.
func Open(root string) (Layout, error) {
	entry := filepath.Join(root, ".git")
	if isAbsent(entry) {
		return Layout{}, ErrNoRepository
	}

	dir, err := DirOf(root)
	if err != nil {
		return Layout{}, fmt.Errorf("%s leads to no repository: %w", entry, err)
	}
	if isAbsent(filepath.Join(dir, "commondir")) {
		return Layout{Root: root, Dir: dir, Common: dir}, nil
	}

	common, err := CommonOf(dir)
	if err != nil {
		return Layout{}, err
	}

	// Anyone can write a .git file that claims to be a worktree. Only the repository can list it as one.
	if filepath.Dir(dir) != filepath.Join(common, "worktrees") || worktreeRoot(dir) != root {
		return Layout{}, fmt.Errorf("%s claims to be a worktree of %s, which does not list it; "+
			"if you moved it, run `git worktree repair`", root, common)
	}
	return Layout{Root: root, Dir: dir, Common: common}, nil
}

// isAbsent reports that nothing is at path. It is false if that cannot be told.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// DirOf returns the repository that root's .git entry leads to, whether or not that repository lists root.
func DirOf(root string) (string, error) {
	entry := filepath.Join(root, ".git")
	info, err := os.Stat(entry)
	if err == nil && !info.IsDir() {
		return readPointer(entry, "gitdir: ")
	}
	return filepath.EvalSymlinks(entry)
}

// CommonOf returns the folder that dir's commondir file names.
func CommonOf(dir string) (string, error) {
	return readPointer(filepath.Join(dir, "commondir"), "")
}

// readPointer returns the canonical path that a one-line file names after prefix.
func readPointer(file, prefix string) (string, error) {
	data, err := store.Read(os.OpenFile, file, maxPointer)
	if err != nil {
		return "", err
	}

	line := strings.TrimRight(string(data), "\r\n")
	path, ok := strings.CutPrefix(line, prefix)
	if !ok {
		return "", fmt.Errorf("%s does not start with %q", file, prefix)
	}
	return filepath.EvalSymlinks(Absolute(filepath.Dir(file), path))
}

// Absolute resolves a path from one of git's files or settings, where a relative one starts at base.
func Absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// HasHead reports whether dir has a HEAD that git accepts, which is what makes git take a folder for a repository.
func HasHead(dir string) bool {
	path := filepath.Join(dir, "HEAD")
	if target, err := os.Readlink(path); err == nil {
		return strings.HasPrefix(target, "refs/")
	}

	start, err := store.ReadHead(os.OpenFile, path, headPrefix)
	if err != nil {
		return false
	}
	return regexp.MustCompile(`\A(ref:\s*refs/|[0-9a-fA-F]{40})`).Match(start)
}

// IsRepository reports whether git would take dir itself for a repository's folder, as it does a bare repository.
func IsRepository(dir string) bool {
	if !HasHead(dir) {
		return false
	}
	var disk hostfs.Tree
	if disk.Exists(filepath.Join(dir, "commondir")) {
		return true
	}
	return disk.Exists(filepath.Join(dir, "objects")) && disk.Exists(filepath.Join(dir, "refs"))
}

// Linked reports whether this is a worktree made by `git worktree add`.
func (l Layout) Linked() bool { return l.Dir != l.Common }

// Owned reports whether the repository agrees that Root is its work tree.
// It does not after `git init --separate-git-dir`, or when .git is a link.
func (l Layout) Owned() bool {
	if l.Linked() || l.Dir == filepath.Join(l.Root, ".git") {
		return true
	}
	return configuredRoot(l.Dir) == l.Root
}
