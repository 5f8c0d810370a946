package gitdir

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/format/config"

	"boxenv/internal/base/store"
)

// These are the names of a repository's own config files.
const (
	SharedConfig   = "config"
	WorktreeConfig = "config.worktree"
)

// MaxConfig is the size of the largest config file that is read.
const MaxConfig = 4 << 20

// maxConfigForRoot is the size of the largest config file that is searched for core.worktree.
const maxConfigForRoot = 1 << 20

// ConfigFile returns the path of SharedConfig or of WorktreeConfig.
func (l Layout) ConfigFile(name string) string {
	if name == WorktreeConfig {
		return filepath.Join(l.Dir, name)
	}
	return filepath.Join(l.Common, name)
}

// OwnConfig returns SharedConfig or WorktreeConfig if path is that file of this repository, and otherwise "".
// A relative path starts at the work tree.
func (l Layout) OwnConfig(path string) string {
	name := filepath.Base(path)
	if name != SharedConfig && name != WorktreeConfig {
		return ""
	}
	if Absolute(l.Root, path) != l.ConfigFile(name) {
		return ""
	}
	return name
}

// configuredRoot returns the work tree that core.worktree names in the repository at dir, as it does for a submodule.
// It returns "" if there is no such setting or no such folder.
func configuredRoot(dir string) string {
	for _, name := range []string{WorktreeConfig, SharedConfig} {
		data, err := store.Read(os.OpenFile, filepath.Join(dir, name), maxConfigForRoot)
		if err != nil {
			continue
		}

		parsed := config.New()
		if err := config.NewDecoder(bytes.NewReader(data)).Decode(parsed); err != nil {
			continue
		}
		named := parsed.Section("core").Option("worktree")
		if named == "" {
			continue
		}

		root, err := filepath.EvalSymlinks(Absolute(dir, named))
		if err != nil {
			return ""
		}
		return root
	}
	return ""
}
