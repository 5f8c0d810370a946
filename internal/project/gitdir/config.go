package gitdir

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"boxenv/internal/base/store"
)

// The names of a repository's own config files, and the size of the largest that is read.
const (
	SharedConfig   = "config"
	WorktreeConfig = "config.worktree"
	MaxConfig      = 4 << 20
)

// ConfigFile returns the path of one of the repository's own config files.
func (l Layout) ConfigFile(name string) string {
	if name == WorktreeConfig {
		return filepath.Join(l.Dir, name)
	}
	return filepath.Join(l.Common, name)
}

// OwnConfig returns the name of the repository's own config file at path, or "" if it is another.
func (l Layout) OwnConfig(path string) string {
	name := filepath.Base(path)
	if name != SharedConfig && name != WorktreeConfig {
		return ""
	}
	if filepath.Clean(Absolute(l.Root, path)) != l.ConfigFile(name) {
		return ""
	}
	return name
}

// configuredRoot returns the work tree that a submodule's repository names as its own.
func configuredRoot(dir string) string {
	for _, name := range []string{"config.worktree", "config"} {
		data, err := store.Read(os.OpenFile, filepath.Join(dir, name), 1<<20)
		parsed := config.New()
		if err != nil || config.NewDecoder(bytes.NewReader(data)).Decode(parsed) != nil {
			continue
		}
		if root := parsed.Section("core").Option("worktree"); root != "" {
			root, _ = filepath.EvalSymlinks(Absolute(dir, root))
			return root
		}
	}
	return ""
}
