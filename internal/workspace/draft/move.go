package draft

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// CheckIdle returns an error if a draft of any of the project's work trees is in use.
func CheckIdle(p project.Project) error {
	// The path of a draft's lock is TREE/.NAME.lock.
	for _, path := range (hostfs.Tree{}).Glob(In(p.State()), "*/.*.lock") {
		lock := flock.New(path)
		isFree, err := lock.TryLock()
		lock.Close()
		if !isFree {
			name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "."), ".lock")
			return errors.Join(fmt.Errorf("draft %s: %w", name, ErrBusy), err)
		}
	}
	return nil
}

// Follow gives a renamed project the drafts of each work tree that it had. A draft whose name is taken gets another,
// and renamed is told of that. If Follow is cut short, it can be run again.
func Follow(p project.Project, m project.Move, renamed func(was, now string)) error {
	old := m.OldProject(p.Dirs)
	for _, folder := range m.TreeFolders(In(old.State()), In(p.State())) {
		if err := moveDrafts(folder, m.Renames, renamed); err != nil {
			return err
		}
	}
	return nil
}

// moveDrafts moves the drafts of one work tree. Even if that has stayed, its repository may have moved.
func moveDrafts(folder project.TreeFolder, renames hostfs.Renames, renamed func(was, now string)) error {
	hasStayed := folder.From == folder.To
	for _, entry := range (hostfs.Tree{}).List(folder.From) {
		if !entry.IsDir() {
			continue
		}
		dir := filepath.Join(folder.From, entry.Name())
		if err := repairPointers(dir, renames); err != nil {
			return err
		}
		if hasStayed {
			continue
		}

		name := unusedName(folder.To, entry.Name())
		if err := store.Merge(dir, filepath.Join(folder.To, name)); err != nil {
			return err
		}
		if name != entry.Name() {
			renamed(entry.Name(), name)
		}
	}

	if hasStayed {
		return nil
	}
	// Every draft has moved, so the old folder contains only their lock files.
	return store.RemoveAll(folder.From)
}

// unusedName returns name if dir has no draft of that name, and otherwise the first of name-2, name-3 and so on that
// is free.
func unusedName(dir, name string) string {
	// A long name is cut to this, so that it is still a valid one with its number.
	const maxStem = 58

	candidate := name
	for n := 2; (hostfs.Tree{}).Exists(filepath.Join(dir, candidate)); n++ {
		candidate = fmt.Sprintf("%.*s-%d", maxStem, name, n)
	}
	return candidate
}

// pointerFiles match the files in a draft's folder by which git links a worktree and its repository. The folder 0
// has the draft's version of the work tree, and 1 that of git's common folder if this lies elsewhere.
var pointerFiles = []string{"0/.git", "0/.git/worktrees/*/gitdir", "1/worktrees/*/gitdir"}

const maxPointerSize = 8 << 10

// repairPointers does in a draft what `git worktree repair` does on the host. A box has written these files.
func repairPointers(dir string, renames hostfs.Renames) error {
	root, err := hostfs.OpenRoot(hostfs.Tree{}.Canonical(dir))
	if err != nil {
		return err
	}
	defer root.Close()

	for _, pattern := range pointerFiles {
		for _, path := range hostfs.GlobIn(root, pattern) {
			if err := repairPointer(root, path, renames); err != nil {
				return err
			}
		}
	}
	return nil
}

func repairPointer(root *os.Root, path string, renames hostfs.Renames) error {
	// What cannot be read as a small file, such as a .git folder, is no pointer. It counts as empty, and so stays.
	data, _ := store.Read(root.OpenFile, path, maxPointerSize)
	text := renames.Pointer(string(data))
	if text == string(data) {
		return nil
	}

	// If a move into a folder under the old path is run again, the pointer would be renamed twice, and lead nowhere.
	target := strings.TrimSpace(strings.TrimPrefix(text, "gitdir: "))
	if !(hostfs.Tree{}).Exists(target) {
		return nil
	}
	return store.PutIn(root, path, 0o644, strings.NewReader(text))
}
