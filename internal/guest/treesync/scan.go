package treesync

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan/synced"
)

// scanner lists one tree, without what git ignores in it.
type scanner struct {
	tree synced.Tree
	// found takes the entries.
	found entries
	// keep reports whether a path is to be listed although git ignores it.
	keep func(path string) bool
	// isCopy says that the tree is the remote side's. The scan then makes what it lists readable, and goes on where
	// git fails, since the command may have left the tree in any state.
	isCopy bool

	// leftOut takes the paths that are not listed because git ignores them.
	leftOut []string

	start      time.Time
	gitIgnores map[string]bool
}

func (s *scanner) scan() error {
	s.start = time.Now()
	s.gitIgnores = map[string]bool{}
	return s.walk(".")
}

// walk lists a folder of the tree, and all below it. It goes on after an error, and returns them all.
func (s *scanner) walk(dir string) error {
	list, err := os.ReadDir(filepath.Join(s.tree.Path, dir))
	errs := []error{err}

	isRepository := slices.ContainsFunc(list, func(item fs.DirEntry) bool { return item.Name() == ".git" })
	if isRepository && !s.tree.OneWay {
		if err := s.askGit(dir); err != nil {
			return err
		}
	}

	for _, item := range list {
		err := s.visit(filepath.Join(dir, item.Name()), item)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// askGit notes what git ignores in the repository at dir.
func (s *scanner) askGit(dir string) error {
	paths, err := ignoredIn(filepath.Join(s.tree.Path, dir))
	// Without git's answer the remote side only offers too much, which is harmless. The local side would send files
	// that are ignored because they are secret.
	if err != nil && !s.isCopy {
		return err
	}
	for _, path := range paths {
		s.gitIgnores[filepath.Join(dir, path)] = true
	}
	return nil
}

func (s *scanner) visit(path string, item fs.DirEntry) error {
	if s.gitIgnores[path] && !s.keep(path) {
		s.leftOut = append(s.leftOut, path)
		return nil
	}

	info, err := item.Info()
	if err != nil {
		return nil //nolint:nilerr // It has been removed since its folder was read.
	}
	isSpecial := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	if isSpecial || slices.Contains(s.tree.Skip, path) {
		return nil
	}
	if s.isCopy {
		makeReadable(filepath.Join(s.tree.Path, path), info)
	}

	key := keyOf(s.tree, path)
	if !info.IsDir() {
		s.found[key] = entry{Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Stamp: s.stampOf(info)}
		return nil
	}

	// The folders of a one-way tree are not listed. So none is ever removed there, with what a run has put in it.
	if !s.tree.OneWay {
		s.found[key] = entry{Mode: fs.ModeDir}
	}
	return s.walk(path)
}

// stampOf returns a number that changes whenever the file does.
func (s *scanner) stampOf(info fs.FileInfo) uint64 {
	stamp := hostfs.StampFromInfo(info)
	if !stamp.Before(s.start) {
		// The file has only just changed, and could again with no change of its stamp. This number matches no other.
		return uint64(time.Now().UnixNano())
	}
	return stamp.Sum()
}

// makeReadable lets the owner read a file, or do anything in a folder.
func makeReadable(path string, info fs.FileInfo) {
	needed := fs.FileMode(0o400)
	if info.IsDir() {
		needed = 0o700
	}
	if info.Mode()&needed != needed {
		// If this fails, reading the file says what is wrong.
		_ = os.Chmod(path, info.Mode()|needed)
	}
}

// ignoredIn returns the files and whole folders that git ignores in the repository at dir.
func ignoredIn(dir string) ([]string, error) {
	out, err := exec.Command("git", "-C", dir, "-c", "core.fsmonitor=false",
		"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").Output()
	if err != nil {
		return nil, fmt.Errorf("git cannot say what it ignores in %s: %w", dir, err)
	}
	listed := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")

	var paths []string
	for i, path := range listed {
		// git also lists a folder that is not ignored itself but contains only ignored files. Those files follow it.
		isFolder := strings.HasSuffix(path, "/")
		isFollowedByItsFiles := isFolder && i+1 < len(listed) && strings.HasPrefix(listed[i+1], path)
		if path != "" && !isFollowedByItsFiles {
			paths = append(paths, strings.TrimSuffix(path, "/"))
		}
	}
	return paths, nil
}
