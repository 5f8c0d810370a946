package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Refs reads the files itself when it knows their format, which saves starting git. On any doubt git answers.
func (r Repo) Refs(ctx context.Context, config gitconfig.Config) (gitfacts.Refs, error) {
	if len(r.Program.Args) == 0 && config.Get("extensions.refstorage") == "" {
		// Loose refs come first, as in git: one that is being packed is then in one list or both.
		loose, err := r.looseRefs()
		if all, packedErr := r.packedRefs(); err == nil && packedErr == nil {
			maps.Copy(all, loose)
			return all, nil
		}
	}
	all := gitfacts.Refs{}
	out, err := r.Output(ctx, "", "for-each-ref",
		"--format=%(refname) %(if)%(symref)%(then)"+gitfacts.Symbolic+"%(symref)%(else)%(objectname)%(end)")
	for _, line := range Records(out, "\n") {
		name, value, _ := strings.Cut(line, " ")
		all[name] = value
	}
	return all, err
}

func (r Repo) looseRefs() (gitfacts.Refs, error) {
	all := gitfacts.Refs{}
	return all, filepath.WalkDir(filepath.Join(r.Common, "refs"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, ".lock") {
			return err
		}
		data, err := store.Read(os.OpenFile, path, 8<<10)
		value := strings.TrimSpace(string(data))
		if !entry.Type().IsRegular() || !strings.HasPrefix(value, gitfacts.Symbolic) && (!gitfacts.IsHash(value) || strings.Trim(value, "0") == "") {
			return errors.New("a ref has an unknown shape")
		}
		all[strings.TrimPrefix(path, r.Common+"/")] = value
		return err
	})
}

func (r Repo) packedRefs() (gitfacts.Refs, error) {
	data, err := store.Read(os.OpenFile, filepath.Join(r.Common, "packed-refs"), 256<<20)
	all := make(gitfacts.Refs, len(data)/64)
	for line := range strings.Lines(string(data)) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if gitfacts.IsHash(hash) && strings.HasPrefix(name, "refs/") {
			all[name] = hash
		} else if line[0] != '#' && line[0] != '^' {
			return nil, errors.New("packed-refs has a line of an unknown shape")
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return all, nil
	}
	return all, err
}

// Missing lists the commits that are reachable from wanted and not from held, newest first.
func (r Repo) Missing(ctx context.Context, wanted, held []string) ([]gitfacts.Commit, error) {
	if len(wanted) == 1 && slices.Contains(held, wanted[0]) {
		return nil, nil
	}
	tips := map[string]bool{}
	for _, hash := range held {
		tips[hash] = true
	}
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(hash string) bool { return tips[hash] })
	if len(wanted) == 0 {
		return nil, nil
	}
	// --ignore-missing covers only what follows it: an unknown tip of a remote is no error.
	var input strings.Builder
	for hash := range tips {
		input.WriteString("^" + hash + "\n")
	}
	args := slices.Concat([]string{"rev-list", "--format=%an%n%s%x00"}, wanted, []string{"--ignore-missing", "--stdin"})
	out, err := r.Output(ctx, input.String(), args...)
	var commits []gitfacts.Commit
	for _, record := range Records(out, "\x00\n") {
		hash, rest, _ := strings.Cut(strings.TrimPrefix(record, "commit "), "\n")
		author, subject, _ := strings.Cut(rest, "\n")
		commits = append(commits, gitfacts.Commit{hash, author, subject})
	}
	return commits, err
}

// UnpushedBranches names the local branches, current aside, whose tips are in no remote-tracking branch.
func (r Repo) UnpushedBranches(ctx context.Context, refs gitfacts.Refs, current string) ([]string, error) {
	branches := map[string][]string{}
	var tips []string
	for ref, hash := range refs.Under("refs/heads/") {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && name != current {
			branches[hash] = append(branches[hash], name)
			tips = append(tips, hash)
		}
	}
	var names []string
	for batch := range slices.Chunk(tips, 5000) {
		commits, err := r.Missing(ctx, batch, refs.Under("refs/remotes/").Hashes())
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			names = append(names, branches[commit.Hash]...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// TrackingRefs reads the remote-tracking refs of a repository.
func (r Repo) TrackingRefs(ctx context.Context) (gitfacts.Refs, error) {
	refs, err := r.refsAlone(ctx)
	return refs.Under("refs/remotes/"), err
}

// refsAlone reads the refs without the config or the index, which may be damaged.
func (r Repo) refsAlone(ctx context.Context) (gitfacts.Refs, error) {
	var config gitconfig.Config
	if (hostfs.Tree{}).Exists(filepath.Join(r.Common, "reftable")) {
		config = gitconfig.Config{{Key: "extensions.refstorage", Value: "reftable"}}
	}
	return r.Refs(ctx, config)
}
