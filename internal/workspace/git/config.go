package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Config asks git for the settings in effect for the repository, with includes followed.
func (r Repo) Config(ctx context.Context) (gitconfig.Config, error) {
	// Each setting is printed as its scope, its origin, and its key and value.
	const fieldsPerSetting = 3

	out, err := r.Output(ctx, "", "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return nil, err
	}

	var all gitconfig.Config
	for fields := range slices.Chunk(Records(out, "\x00"), fieldsPerSetting) {
		scope := fields[0]
		// The scope "command" has the options that boxenv itself has given to git.
		if len(fields) < fieldsPerSetting || scope == "command" {
			continue
		}

		setting, _ := parseSetting(fields[2])
		if scope == "local" || scope == "worktree" {
			setting.Local = true
			setting.File = r.OwnConfig(strings.TrimPrefix(fields[1], "file:"))
		}
		all = append(all, setting)
	}
	return all, nil
}

// ParseConfig has git read the text of a config file, outside any repository and without its includes. go-git's parser
// cannot serve: a verdict on a box's config has to rest on what git itself will read.
func (p Program) ParseConfig(ctx context.Context, text []byte) (gitconfig.Config, error) {
	nowhere := p.Repo(gitdir.Layout{Root: "/"}).WithEnv("GIT_DIR=/dev/null")
	out, err := nowhere.Output(ctx, string(text)+"\n", "config", "--file=-", "--no-includes", "--list", "-z")
	if err != nil {
		return nil, err
	}

	var all gitconfig.Config
	for _, record := range Records(out, "\x00") {
		setting, hasValue := parseSetting(record)
		setting.Local = true
		setting.Bare = !hasValue
		all = append(all, setting)
	}
	return all, nil
}

// parseSetting reads a record of `git config --list -z`. A setting without a value means true.
func parseSetting(record string) (setting gitconfig.Setting, hasValue bool) {
	key, value, hasValue := strings.Cut(record, "\n")
	if !hasValue {
		value = "true"
	}
	return gitconfig.Setting{Key: key, Value: value}, hasValue
}

// WithMissingConfig returns r with those of settings that it does not have yet. It gives a repository of boxenv's own
// a project's settings without repeating the user's, which would run a credential helper twice.
func (r Repo) WithMissingConfig(ctx context.Context, settings gitconfig.Config) (Repo, error) {
	present, err := r.Config(ctx)
	if err != nil {
		return Repo{}, err
	}

	missing := settings.Where(func(s gitconfig.Setting) bool { return !slices.Contains(present, s) })
	return r.WithConfig(missing), nil
}

// NamesAnotherRoot reports that the repository at dir does not take root for its work tree, or that its config cannot
// be read.
func (p Program) NamesAnotherRoot(ctx context.Context, dir, root string) bool {
	// Both paths are absolute, so Rel cannot fail.
	relativeRoot, _ := filepath.Rel(dir, root)

	for _, name := range []string{gitdir.SharedConfig, gitdir.WorktreeConfig} {
		text, err := store.Read(os.OpenFile, filepath.Join(dir, name), gitdir.MaxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return true
		}

		settings, err := p.ParseConfig(ctx, text)
		if err != nil {
			return true
		}
		named := settings.Get("core.worktree")
		if named != "" && named != root && named != relativeRoot {
			return true
		}
	}
	return false
}
