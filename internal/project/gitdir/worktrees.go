package gitdir

import (
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// Worktrees lists the repository's linked worktrees. Root is empty for one whose folder is gone.
func (l Layout) Worktrees() []Layout {
	parent := filepath.Join(l.Common, "worktrees")
	// Most repositories have no such folder.
	entries, _ := os.ReadDir(parent)

	var all []Layout
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		all = append(all, Layout{Root: worktreeRoot(dir), Dir: dir, Common: l.Common})
	}
	return all
}

// worktreeRoot returns the work tree that a folder under .git/worktrees is for, or "" if it is gone.
func worktreeRoot(dir string) string {
	entry, err := readPointer(filepath.Join(dir, "gitdir"), "")
	if err != nil {
		return ""
	}
	return filepath.Dir(entry)
}

// OtherRoots returns the repository's work trees that lie outside this one.
func (l Layout) OtherRoots() []string {
	if l.Common == "" {
		return nil
	}

	var roots []string
	if filepath.Base(l.Common) == ".git" {
		roots = append(roots, filepath.Dir(l.Common))
	}
	for _, tree := range l.Worktrees() {
		if tree.Root == "" {
			continue
		}
		// A box can write the repository's record of a worktree, so the folder that it names has to point back.
		dir, err := DirOf(tree.Root)
		if err == nil && dir == tree.Dir {
			roots = append(roots, tree.Root)
		}
	}
	return slices.DeleteFunc(roots, func(root string) bool { return hostfs.Within(root, l.Root) })
}

// Repositories returns the git folder dir, and those of the worktrees and submodules that it keeps, at any depth.
func Repositories(dir string) []string {
	found := []string{dir}
	for _, worktree := range subfolders(filepath.Join(dir, "worktrees")) {
		found = append(found, Repositories(worktree)...)
	}
	return append(found, SubmoduleRepositories(dir)...)
}

// SubmoduleRepositories returns the git folders that the git folder dir keeps for submodules, at any depth.
func SubmoduleRepositories(dir string) []string {
	return repositoriesUnder(filepath.Join(dir, "modules"))
}

// repositoriesUnder descends until it meets a HEAD, because a submodule's name may contain slashes.
func repositoriesUnder(dir string) []string {
	var found []string
	for _, folder := range subfolders(dir) {
		if exists(filepath.Join(folder, "HEAD")) {
			found = append(found, Repositories(folder)...)
		} else {
			found = append(found, repositoriesUnder(folder)...)
		}
	}
	return found
}

// subfolders returns the paths of the folders in dir. It follows no link, not even at dir itself.
func subfolders(dir string) []string {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return nil
	}

	var folders []string
	for _, entry := range (hostfs.Tree{}).List(dir) {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders
}

func exists(path string) bool { return hostfs.Tree{}.Exists(path) }
