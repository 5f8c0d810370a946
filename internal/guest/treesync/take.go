package treesync

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/text"
	"boxenv/internal/plan/synced"
)

const (
	// entryCost is the least that a file or folder which comes back takes on the disk, in bytes.
	entryCost = 4096
	// maxNamed is how many paths each list in Taken has at most.
	maxNamed = 20
)

// Taken says what Take has done.
type Taken struct {
	// Changed says that a tree may differ from what it was.
	Changed bool
	// Refused lists the first few paths whose changes were not taken.
	Refused []string
	// Ignored lists the first few new files that stay on the remote side, because git ignores them.
	Ignored []string
}

// LimitError reports that the remote side has more to bring back than it may.
type LimitError struct {
	Limit int64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("it has changed more than %s, with 4 KiB counted for each file", text.Size(e.Limit))
}

// Take makes in these trees the changes that the remote side reports. It takes at most limit bytes, and at most half
// of the free disk. It can be done again after it was cut short. Its other end is Copy.Return.
func (trees Trees) Take(w *Wire, limit int64) (Taken, error) {
	t := taker{trees: trees, wire: w, roots: map[string]*os.Root{}}
	for _, tree := range trees {
		if tree.OneWay {
			continue
		}
		limit = withinFreeSpace(limit, tree.Path)

		root, err := os.OpenRoot(tree.Path)
		if err != nil {
			return Taken{}, err
		}
		defer root.Close()
		t.roots[tree.Name] = root
	}

	w.budget = limit
	err := w.readTurn(entryCost, t.take)
	if errors.Is(err, errOverBudget) {
		return t.taken, &LimitError{Limit: limit}
	}
	return t.taken, err
}

// withinFreeSpace lowers a limit to half of what is free on the disk of dir, if that is known.
func withinFreeSpace(limit int64, dir string) int64 {
	var space unix.Statfs_t
	if err := unix.Statfs(dir, &space); err != nil || space.Blocks == 0 {
		return limit
	}
	return min(limit, int64(space.Bavail)*space.Bsize/2)
}

// taker is the state of one Take.
type taker struct {
	trees Trees
	wire  *Wire
	// roots has the open folder of each tree that can change, by the tree's name.
	roots map[string]*os.Root
	taken Taken
}

// take handles one record of the remote side's.
func (t *taker) take(r record) error {
	tree, path, ok := t.trees.find(r.Key)
	if !ok || tree.OneWay {
		return errUnexpected
	}
	if r.Kind == kindIgnored {
		t.taken.Ignored = addNamed(t.taken.Ignored, path)
		return nil
	}
	if r.Kind != kindFile && r.Kind != kindRemoved {
		return errUnexpected
	}

	content := &contentReader{wire: t.wire}
	if changesGitsControls(tree, path, r) {
		return t.refuse(path, r, content)
	}

	t.taken.Changed = true
	err := apply(t.roots[tree.Name], path, r, content)
	if isProtected(err) {
		return t.refuse(path, r, content)
	}
	return err
}

// refuse notes a change that is not made, and reads past what is left of its content.
func (t *taker) refuse(path string, r record, content io.Reader) error {
	t.taken.Refused = addNamed(t.taken.Refused, path)
	if !r.hasContent() {
		return nil
	}
	_, err := io.Copy(io.Discard, content)
	return err
}

func addNamed(list []string, path string) []string {
	if len(list) >= maxNamed {
		return list
	}
	return append(list, text.Clip(path))
}

// gitControlFiles are the files in git's folder that choose a program, or lead git to another folder.
var gitControlFiles = []string{"config", "config.worktree", "commondir", "gitdir", "alternates", "http-alternates"}

// changesGitsControls reports whether a record would change what git runs or follows. Applying a draft never takes
// such a change, but the git that reads the draft should not meet it either.
func changesGitsControls(tree synced.Tree, path string, r record) bool {
	names, inGit := namesInGitFolder(tree, path)
	switch {
	case !inGit:
		return false
	case r.Kind == kindFile && r.Mode.IsDir():
		return false
	case len(names) == 0:
		// This would remove .git itself, or replace it with a file or a link.
		return true
	case r.Mode.Type() == fs.ModeSymlink:
		return true
	case isRef(names):
		return false
	}
	return slices.Contains(names, "hooks") || slices.Contains(gitControlFiles, names[len(names)-1])
}

// namesInGitFolder splits the part of a path that lies in a folder of git's, and reports whether it lies in one.
// The names are in lower case, since a file system may not tell the cases apart.
func namesInGitFolder(tree synced.Tree, path string) ([]string, bool) {
	names := strings.Split(strings.ToLower(path), "/")
	if tree.Name == synced.GitTree {
		return names, true
	}
	at := slices.Index(names, ".git")
	if at < 0 {
		return nil, false
	}
	return names[at+1:], true
}

// isRef reports whether names lead into a folder of refs, where a branch may be called "hooks" or "config".
// A hook's folder or a submodule that is itself called "refs" is no such folder.
func isRef(names []string) bool {
	at := slices.Index(names, "refs")
	if at <= 0 {
		return at == 0
	}
	parent := names[at-1]
	return parent != "hooks" && parent != "modules"
}
