package git

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// refs maps the full name of every ref to its hash. go-git answers when it
// knows the repository's format, which saves starting git.
func (r Repo) refs(ctx context.Context, config Config) (map[string]string, error) {
	all := map[string]string{}
	if config.Get("extensions.objectformat") == "" && config.Get("extensions.refstorage") == "" {
		if refs, err := dotgit.New(osfs.New(r.Common)).Refs(); err == nil {
			for _, ref := range refs {
				if ref.Type() == plumbing.HashReference && !ref.Hash().IsZero() && !strings.HasSuffix(ref.Name().String(), ".lock") {
					all[ref.Name().String()] = ref.Hash().String()
				}
			}
			return all, nil
		}
	}
	out, err := r.output(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)")
	for _, line := range records(out, "\n") {
		hash, name, _ := strings.Cut(line, " ")
		all[name] = hash
	}
	return all, err
}

// Commit is a commit that no remote has.
type Commit struct {
	Hash, Subject string
}

// missing lists the commits that are reachable from wanted and not from held, newest first.
func (r Repo) missing(ctx context.Context, wanted, held []string) ([]Commit, error) {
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
	args := slices.Concat([]string{"rev-list", "--format=%s%x00"}, wanted, []string{"--ignore-missing", "--stdin"})
	out, err := r.output(ctx, input.String(), args...)
	var commits []Commit
	for _, record := range records(out, "\x00\n") {
		hash, subject, _ := strings.Cut(strings.TrimPrefix(record, "commit "), "\n")
		commits = append(commits, Commit{hash, subject})
	}
	return commits, err
}

// unpushedBranches names the local branches, current aside, whose tips are not reachable from held.
func (r Repo) unpushedBranches(ctx context.Context, refs map[string]string, current string, held []string) ([]string, error) {
	branches := map[string][]string{}
	var tips []string
	for ref, hash := range refs {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && name != current {
			branches[hash] = append(branches[hash], name)
			tips = append(tips, hash)
		}
	}
	var names []string
	for batch := range slices.Chunk(tips, 5000) {
		commits, err := r.missing(ctx, batch, held)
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
