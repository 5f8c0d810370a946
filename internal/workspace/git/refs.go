package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Refs returns the repository's refs, given its config.
func (r Repo) Refs(ctx context.Context, config gitconfig.Config) (gitfacts.Refs, error) {
	return r.refs(ctx, config.Get("extensions.refstorage") == "")
}

// refsWithoutConfig is like Refs for a repository whose config may be damaged.
func (r Repo) refsWithoutConfig(ctx context.Context) (gitfacts.Refs, error) {
	hasReftable := hostfs.Tree{}.Exists(filepath.Join(r.Common, "reftable"))
	return r.refs(ctx, !hasReftable)
}

// refs reads the refs' files if inFiles says that they have some. On any doubt, git answers.
func (r Repo) refs(ctx context.Context, inFiles bool) (gitfacts.Refs, error) {
	const format = "%(refname) %(if)%(symref)%(then)" + gitfacts.Symbolic + "%(symref)%(else)%(objectname)%(end)"

	if inFiles && !r.InDraft() {
		if refs, err := readRefFiles(r.Common); err == nil {
			return refs, nil
		}
	}

	refs := gitfacts.Refs{}
	out, err := r.Output(ctx, "", "for-each-ref", "--format="+format)
	if err != nil {
		return refs, err
	}
	for _, line := range Records(out, "\n") {
		name, value, _ := strings.Cut(line, " ")
		refs[name] = value
	}
	return refs, nil
}

// TrackingRefs returns the remote-tracking refs.
func (r Repo) TrackingRefs(ctx context.Context) (gitfacts.Refs, error) {
	refs, err := r.refsWithoutConfig(ctx)
	return refs.Under("refs/remotes/"), err
}

// GoneFrom returns a function for gitjudge.Rewrite.IsGone, for the repository at dir whose config is settings.
// The function reads the refs once, when it is first called.
func (p Program) GoneFrom(ctx context.Context, dir string, settings gitconfig.Config) func(ref string) bool {
	repo := p.Repo(gitdir.Layout{Dir: dir, Common: dir}).WithTree("/")
	readRefs := sync.OnceValues(func() (gitfacts.Refs, error) { return repo.Refs(ctx, settings) })

	return func(ref string) bool {
		refs, err := readRefs()
		return err == nil && refs[ref] == ""
	}
}

// AllTips returns the objects that the refs, the HEAD of each work tree and the entries of the stash point to.
// With an error, it returns those that it could read.
func (r Repo) AllTips(ctx context.Context) ([]string, error) {
	refs, err := r.refsWithoutConfig(ctx)
	if err != nil {
		return nil, err
	}
	tips := slices.DeleteFunc(refs.Hashes(), func(value string) bool { return !gitfacts.IsHash(value) })

	worktrees, err := r.Output(ctx, "", "worktree", "list", "--porcelain")
	if err != nil {
		return tips, err
	}
	for _, line := range Records(worktrees, "\n") {
		head, isHead := strings.CutPrefix(line, "HEAD ")
		if isHead && gitfacts.IsHash(head) && !gitfacts.IsZero(head) {
			tips = append(tips, head)
		}
	}

	if refs[gitfacts.StashRef] == "" {
		return tips, nil
	}
	stash, err := r.Output(ctx, "", "log", "--walk-reflogs", "--encoding=none", "--format=%H", gitfacts.StashRef, "--")
	if err != nil {
		return tips, err
	}
	return append(tips, Records(stash, "\n")...), nil
}

// SetRefs gives each of the named refs the value that it has in wanted, or deletes it if it has none there.
// It returns the refs that it has left alone because their objects are gone.
func (r Repo) SetRefs(ctx context.Context, names []string, wanted gitfacts.Refs) (lost []string, err error) {
	existing, err := r.Existing(ctx, wanted.Hashes())
	if err != nil {
		return nil, err
	}

	var deletions, updates strings.Builder
	var symbolic []string
	for _, name := range names {
		value := wanted[name]
		_, exists := slices.BinarySearch(existing, value)
		switch {
		case value == "":
			fmt.Fprintf(&deletions, "delete %s\x00\x00", name)
		case gitfacts.IsSymbolic(value):
			symbolic = append(symbolic, name)
		case exists:
			fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", name, value)
		default:
			lost = append(lost, name)
		}
	}

	// Deletions go first, since a ref a/b stands in the way of a ref a.
	for _, commands := range []string{deletions.String(), updates.String()} {
		if commands == "" {
			continue
		}
		if err := r.Run(ctx, commands, "update-ref", "--no-deref", "-m", "boxenv", "-z", "--stdin"); err != nil {
			return nil, err
		}
	}

	var errs []error
	for _, name := range symbolic {
		errs = append(errs, r.SetRef(ctx, name, wanted[name]))
	}
	return lost, errors.Join(errs...)
}

// SetRef gives one ref a value. If the ref is symbolic now, the ref that it points to stays as it is.
func (r Repo) SetRef(ctx context.Context, name, value string) error {
	if target, isSymbolic := strings.CutPrefix(value, gitfacts.Symbolic); isSymbolic {
		return r.Run(ctx, "", "symbolic-ref", "-m", "boxenv", "--", name, target)
	}
	return r.Run(ctx, "", "update-ref", "--no-deref", "-m", "boxenv", "--", name, value)
}

// CreateBranch makes a branch that must not exist yet.
func (r Repo) CreateBranch(ctx context.Context, name, commit string) error {
	return r.Run(ctx, "", "branch", "--no-track", "--", name, commit)
}
