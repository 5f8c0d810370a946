package git

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Contains reports whether old is tip or one of its ancestors.
func (r Repo) Contains(ctx context.Context, tip, old string) bool {
	return r.Run(ctx, "", "merge-base", "--is-ancestor", old, tip) == nil
}

// Missing lists the commits that are reachable from wanted and not from known, newest first.
// The repository need not have the commits in known.
func (r Repo) Missing(ctx context.Context, wanted, known []string) ([]gitfacts.Commit, error) {
	// Mostly HEAD is itself the tip of a remote's branch. Then nothing has to be sorted, and no git started.
	if len(wanted) == 1 && slices.Contains(known, wanted[0]) {
		return nil, nil
	}

	known = slices.Compact(slices.Sorted(slices.Values(known)))
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(hash string) bool {
		_, isKnown := slices.BinarySearch(known, hash)
		return isKnown
	})
	if len(wanted) == 0 {
		return nil, nil
	}

	// The option --ignore-missing applies only to what follows it, so a wanted commit that is absent is an error.
	args := slices.Concat([]string{"rev-list", "--format=%an%n%s%x00"}, wanted, []string{"--ignore-missing", "--stdin"})
	out, err := r.Output(ctx, Excluding(known), args...)
	if err != nil {
		return nil, err
	}

	var commits []gitfacts.Commit
	for _, record := range Records(out, "\x00\n") {
		hash, rest, _ := strings.Cut(strings.TrimPrefix(record, "commit "), "\n")
		author, subject, _ := strings.Cut(rest, "\n")
		commits = append(commits, gitfacts.Commit{Hash: hash, Author: author, Subject: subject})
	}
	return commits, nil
}

// BlobsOf returns the hashes of a commit's files as a set. The commit "" has none.
func (r Repo) BlobsOf(ctx context.Context, commit string) (map[string]bool, error) {
	if commit == "" {
		return nil, nil
	}

	out, err := r.Output(ctx, "", "ls-tree", "-r", "--object-only", commit)
	if err != nil {
		return nil, err
	}
	blobs := map[string]bool{}
	for _, hash := range Records(out, "\n") {
		blobs[hash] = true
	}
	return blobs, nil
}

// CommitFiles makes a commit on parent, which may be empty, in which each of paths is as it is in the folder dir.
// It returns parent if that changes nothing. It leaves an index file beside dir.
func (r Repo) CommitFiles(ctx context.Context, dir, parent string, paths []string, message string) (string, error) {
	config, err := r.Config(ctx)
	if err != nil {
		return "", err
	}
	r = r.WithConfig(noFiltersButLFS(config)).WithTree(dir).WithEnv("GIT_INDEX_FILE=" + dir + ".index")

	if err := r.Run(ctx, "", "read-tree", cmp.Or(parent, "--empty")); err != nil {
		return "", err
	}
	before, err := r.Line(ctx, "", "write-tree")
	if err != nil {
		return parent, err
	}

	err = r.Run(ctx, JoinRecords(paths, "\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	if err != nil {
		return parent, err
	}
	tree, err := r.Line(ctx, "", "write-tree")
	if err != nil {
		return parent, err
	}
	if tree == before {
		return parent, nil
	}

	args := []string{"commit-tree", "-m", message}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.Line(ctx, "", append(args, tree)...)
}

// noFiltersButLFS returns the settings that turn off the filters in config, which would run among a box's files.
// Git LFS stays, since its commands name no file.
func noFiltersButLFS(config gitconfig.Config) gitconfig.Config {
	var off gitconfig.Config
	for _, setting := range config {
		section, filter, name := gitconfig.SplitKey(setting.Key)
		if section != "filter" || filter == "lfs" {
			continue
		}

		value := ""
		if name == "required" {
			value = "false"
		}
		off = append(off, gitconfig.Setting{Key: setting.Key, Value: value})
	}
	return off
}
