package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Config asks git for the repository's configuration.
func (r Repo) Config(ctx context.Context) (gitconfig.Config, error) {
	out, err := r.Output(ctx, "", "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return nil, err
	}
	var all gitconfig.Config
	for fields := range slices.Chunk(Records(out, "\x00"), 3) {
		if len(fields) < 3 || fields[0] == "command" {
			continue
		}
		scope, origin := fields[0], fields[1]
		setting := gitconfig.ParseSetting(fields[2], scope == "local" || scope == "worktree")
		if setting.Local {
			setting.File = r.OwnConfig(strings.TrimPrefix(origin, "file:"))
		}
		all = append(all, setting)
	}
	return all, nil
}

func (r Repo) WithConfig(c gitconfig.Config) Repo {
	r.overrides = slices.Concat(r.overrides, c)
	return r
}

// variables passes settings to git, and keeps them off its command line.
func variables(c gitconfig.Config) []string {
	variables := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(c))}
	for i, s := range c {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.Value))
	}
	return variables
}

// ParseConfig has git itself read the text of a config file, outside any repository and without its includes.
func (p Program) ParseConfig(ctx context.Context, text []byte) (gitconfig.Config, error) {
	out, err := p.Repo(gitdir.Layout{Root: "/"}).WithEnv("GIT_DIR=/dev/null").
		Output(ctx, string(text)+"\n", "config", "--file=-", "--no-includes", "--list", "-z")
	var all gitconfig.Config
	for _, record := range Records(out, "\x00") {
		setting := gitconfig.ParseSetting(record, true)
		setting.Bare = !strings.Contains(record, "\n")
		all = append(all, setting)
	}
	return all, err
}
