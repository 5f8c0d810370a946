package git

import (
	"context"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
)

// CommitFiles makes a commit on parent, which may be empty, in which each of paths is as it is in the folder dir.
// It returns parent if that changes nothing.
func (r Repo) CommitFiles(ctx context.Context, dir, parent string, paths []string, message string) (string, error) {
	config, err := r.Config(ctx)
	if err != nil {
		return "", err
	}
	// A filter would run among those files. Git LFS stays: its commands name none.
	for _, setting := range config {
		if section, filter, name := gitconfig.SplitKey(setting.Key); section == "filter" && filter != "lfs" {
			r = r.WithConfig(gitconfig.Config{{Key: setting.Key, Value: map[string]string{"required": "false"}[name]}})
		}
	}
	r = r.WithTree(dir).WithEnv("GIT_INDEX_FILE=" + dir + ".index")
	start, args := "--empty", []string{"commit-tree", "-m", message}
	if parent != "" {
		start, args = parent, append(args, "-p", parent)
	}
	if err := r.Run(ctx, "", "read-tree", start); err != nil {
		return "", err
	}
	before, err := r.Line(ctx, "", "write-tree")
	if err != nil {
		return parent, err
	}
	err = r.Run(ctx, strings.Join(paths, "\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	if err != nil {
		return parent, err
	}
	tree, err := r.Line(ctx, "", "write-tree")
	if err != nil || tree == before {
		return parent, err
	}
	return r.Line(ctx, "", append(args, tree)...)
}
