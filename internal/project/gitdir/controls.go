package gitdir

import (
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// Repositories returns a git folder, and those of the worktrees and submodules that it keeps.
func Repositories(dir string) []string {
	return slices.Concat([]string{dir},
		RepositoriesUnder(filepath.Join(dir, "worktrees"), true), RepositoriesUnder(filepath.Join(dir, "modules"), false))
}

// RepositoriesUnder looks deep unless flat is set, since a submodule's name may hold slashes.
func RepositoriesUnder(dir string, flat bool) []string {
	var found []string
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	for _, entry := range (hostfs.Tree{}).List(dir) {
		if path := filepath.Join(dir, entry.Name()); !entry.IsDir() {
			continue
		} else if flat || (hostfs.Tree{}).Exists(filepath.Join(path, "HEAD")) {
			found = append(found, Repositories(path)...)
		} else {
			found = append(found, RepositoriesUnder(path, false)...)
		}
	}
	return found
}
