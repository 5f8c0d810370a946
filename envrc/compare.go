package envrc

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

const (
	// maxCompared is the size above which files count as different without being read.
	maxCompared = 64 << 20
	// maxDepth ends the comparison of folders that links make endless.
	maxDepth = 8
)

// Difference returns a file that direnv would take from the work tree at root, and that is not as in the work tree at
// approved. It returns "" if there is none. What root lacks cannot run, so that is no difference. Of the programs
// that would be on PATH, only those count that git would search for, or that would replace one of the host's.
func (in Inputs) Difference(root, approved string, hostHas func(program string) bool) string {
	trees := treePair{root: root, approved: approved}
	for _, file := range in.Files {
		if file == root || !hostfs.Within(file, root) {
			continue
		}
		if !trees.same(file, 0) {
			return file
		}
	}

	for _, dir := range in.Path {
		if !hostfs.Within(dir, root) {
			continue
		}
		for _, entry := range (hostfs.Tree{}).List(dir) {
			couldRun := strings.HasPrefix(entry.Name(), "git-") || hostHas(entry.Name())
			program := filepath.Join(dir, entry.Name())
			if couldRun && !trees.same(program, 0) {
				return program
			}
		}
	}
	return ""
}

// treePair is a new work tree, and the one whose .envrc the user has approved.
type treePair struct {
	root     string
	approved string
}

// same reports a path in root that is absent, or that leads to the same place and content in both trees.
// What cannot be read is different.
func (t treePair) same(path string, depth int) bool {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return true
	}
	if err != nil || depth > maxDepth {
		return false
	}
	twin := rebase(path, t.root, t.approved)
	twinInfo, err := os.Stat(twin)
	if err != nil {
		return false
	}

	target := hostfs.Tree{}.Canonical(path)
	twinTarget := hostfs.Tree{}.Canonical(twin)
	if target == twinTarget {
		// Both lead to the very same file.
		return true
	}
	if rebase(target, t.root, t.approved) != twinTarget {
		return false
	}

	const typeAndExecutable = fs.ModeType | 0o100
	if info.Mode()&typeAndExecutable != twinInfo.Mode()&typeAndExecutable {
		return false
	}
	if info.IsDir() {
		return t.sameEntries(path, depth)
	}
	return sameContent(path, twin)
}

func (t treePair) sameEntries(dir string, depth int) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false
	}
	for _, entry := range entries {
		if !t.same(filepath.Join(dir, entry.Name()), depth+1) {
			return false
		}
	}
	return true
}

func sameContent(path, twin string) bool {
	content, err := store.Read(os.OpenFile, path, maxCompared)
	if err != nil {
		return false
	}
	twinContent, err := store.Read(os.OpenFile, twin, maxCompared)
	if err != nil {
		return false
	}
	return bytes.Equal(content, twinContent)
}
