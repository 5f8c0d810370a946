package git

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"boxenv/internal/hostfs"
)

// Refs maps the full name of each ref to its hash, or for a symbolic one to "ref: " and its target.
type Refs map[string]string

const symbolic = "ref: "

// refs lets go-git answer when it knows the repository's format, which saves starting git.
func (r Repo) refs(ctx context.Context, config Config) (Refs, error) {
	all := Refs{}
	if len(r.program.Args) == 0 && config.Get("extensions.objectformat") == "" && config.Get("extensions.refstorage") == "" {
		if refs, err := dotgit.New(osfs.New(r.Common)).Refs(); err == nil {
			for _, ref := range refs {
				pair := ref.Strings()
				broken := ref.Type() == plumbing.HashReference && ref.Hash().IsZero() || strings.HasSuffix(pair[0], ".lock")
				if strings.HasPrefix(pair[0], "refs/") && !broken {
					all[pair[0]] = pair[1]
				}
			}
			return all, nil
		}
	}
	out, err := r.output(ctx, "", "for-each-ref", "--format=%(refname) %(if)%(symref)%(then)"+symbolic+"%(symref)%(else)%(objectname)%(end)")
	for _, line := range records(out, "\n") {
		name, value, _ := strings.Cut(line, " ")
		all[name] = value
	}
	return all, err
}

// Under returns the refs whose names start with prefix, without the symbolic ones.
func (refs Refs) Under(prefix string) Refs {
	found := Refs{}
	for name, value := range refs {
		if strings.HasPrefix(name, prefix) && !strings.HasPrefix(value, symbolic) {
			found[name] = value
		}
	}
	return found
}

// Hashes returns what the refs point to, sorted.
func (refs Refs) Hashes() []string { return slices.Compact(slices.Sorted(maps.Values(refs.Under("")))) }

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
func (r Repo) unpushedBranches(ctx context.Context, refs Refs, current string, held []string) ([]string, error) {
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

// TrackingRefs reads the remote-tracking refs of a repository.
func (r Repo) TrackingRefs(ctx context.Context, format string) (Refs, error) {
	var config Config
	if format != "" || (hostfs.Tree{}).Exists(filepath.Join(r.Common, "reftable")) {
		config = Config{{Key: "extensions.objectformat", Value: "other"}}
	}
	refs, err := r.refs(ctx, config)
	return refs.Under("refs/remotes/"), err
}
