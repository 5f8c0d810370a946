package gitdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"boxenv/internal/base/store"
)

// Layout is where a work tree keeps its repository. All paths are canonical.
type Layout struct {
	Root   string // the work tree
	Dir    string // its own HEAD and index
	Common string // the objects, refs and config that worktrees share
}

// ErrNoRepository reports a folder without a .git entry.
var ErrNoRepository = errors.New("not a git repository")

// Open finds the repository whose work tree is root, without running git.
func Open(root string) (Layout, error) {
	entry := filepath.Join(root, ".git")
	if _, err := os.Lstat(entry); errors.Is(err, fs.ErrNotExist) {
		return Layout{}, ErrNoRepository
	}
	dir, err := DirOf(root)
	if err != nil {
		return Layout{}, fmt.Errorf("%s leads to no repository: %w", entry, err)
	}
	layout := Layout{Root: root, Dir: dir, Common: dir}
	if _, err := os.Lstat(filepath.Join(dir, "commondir")); errors.Is(err, fs.ErrNotExist) {
		return layout, nil
	}
	if layout.Common, err = CommonOf(dir); err != nil {
		return Layout{}, err
	}
	// Anyone can write a .git file. Only the repository can list it.
	if filepath.Dir(dir) != filepath.Join(layout.Common, "worktrees") || worktreeRoot(dir) != root {
		return Layout{}, fmt.Errorf("%s claims to be a worktree of %s, which does not list it; "+
			"if you moved it, run `git worktree repair`", root, layout.Common)
	}
	return layout, nil
}

// Linked reports whether this is a worktree made by `git worktree add`.
func (l Layout) Linked() bool { return l.Dir != l.Common }

// Owned reports whether the repository agrees that Root is its work tree.
// It does not after `git init --separate-git-dir`, or when .git is a link.
func (l Layout) Owned() bool {
	return l.Linked() || l.Dir == filepath.Join(l.Root, ".git") || configuredRoot(l.Dir) == l.Root
}

// Worktrees lists the repository's linked worktrees. Root is empty for one that is gone.
func (l Layout) Worktrees() []Layout {
	var all []Layout
	entries, _ := os.ReadDir(filepath.Join(l.Common, "worktrees"))
	for _, entry := range entries {
		if dir := filepath.Join(l.Common, "worktrees", entry.Name()); entry.IsDir() {
			all = append(all, Layout{Root: worktreeRoot(dir), Dir: dir, Common: l.Common})
		}
	}
	return all
}

func worktreeRoot(dir string) string {
	entry, err := readPointer(filepath.Join(dir, "gitdir"), "")
	if err != nil {
		return ""
	}
	return filepath.Dir(entry)
}

// readPointer follows a one-line file that names a path.
func readPointer(file, prefix string) (string, error) {
	data, err := store.Read(os.OpenFile, file, 8<<10)
	if err != nil {
		return "", err
	}
	path, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !ok {
		return "", fmt.Errorf("%s does not start with %q", file, prefix)
	}
	return filepath.EvalSymlinks(Absolute(filepath.Dir(file), path))
}

func Absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// HasHead reports whether dir holds a HEAD that git accepts, which is what makes it take a folder for a repository.
func HasHead(dir string) bool {
	path := filepath.Join(dir, "HEAD")
	if target, err := os.Readlink(path); err == nil {
		return strings.HasPrefix(target, "refs/")
	}
	start, _ := store.ReadHead(os.OpenFile, path, 256)
	return regexp.MustCompile(`\A(ref:\s*refs/|[0-9a-fA-F]{40})`).Match(start)
}

// CommonOf returns the folder that dir's commondir file names.
func CommonOf(dir string) (string, error) { return readPointer(filepath.Join(dir, "commondir"), "") }

// DirOf returns the repository that root's .git entry leads to, whether or not it lists root.
func DirOf(root string) (string, error) {
	entry := filepath.Join(root, ".git")
	if info, err := os.Stat(entry); err == nil && !info.IsDir() {
		return readPointer(entry, "gitdir: ")
	}
	return filepath.EvalSymlinks(entry)
}

// Exclude makes git ignore name at the root of the work tree, without changing a tracked file.
func (l Layout) Exclude(name string) error {
	return l.editExcludes(func(old string) string {
		if strings.Contains(old, exclusion(name)) {
			return old
		}
		return old + exclusion(name)
	})
}

// Unexclude undoes Exclude.
func (l Layout) Unexclude(name string) error {
	return l.editExcludes(func(old string) string {
		before, after, _ := strings.Cut(old, exclusion(name))
		if after != "" && before != "" && !strings.HasSuffix(before, "\n") {
			before += "\n"
		}
		return before + after
	})
}

func exclusion(name string) string { return "\n# Added by boxenv init:\n/" + name + "\n" }

func (l Layout) editExcludes(edit func(string) string) error {
	return store.Under(l.Common, "info/exclude", func(root *os.Root, path string) error {
		old, err := store.Read(root.OpenFile, path, 16<<20)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		edited := edit(string(old))
		if edited == string(old) {
			return nil
		}
		if err := root.MkdirAll("info", 0o755); err != nil {
			return err
		}
		return store.WriteIn(root, path, []byte(edited), 0o644)
	})
}
