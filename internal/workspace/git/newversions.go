package git

import (
	"context"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
)

// AllTips returns what the refs, the HEAD of each work tree and the entries of the stash point to.
// With an error, it returns those that it could read.
func (r Repo) AllTips(ctx context.Context) ([]string, error) {
	refs, err := r.refsAlone(ctx)
	tips := slices.DeleteFunc(refs.Hashes(), func(value string) bool { return !gitfacts.IsHash(value) })
	if err != nil {
		return tips, err
	}
	out, err := r.Output(ctx, "", "worktree", "list", "--porcelain")
	if err != nil {
		return tips, err
	}
	for _, line := range Records(out, "\n") {
		if head, ok := strings.CutPrefix(line, "HEAD "); ok && gitfacts.IsHash(head) && strings.Trim(head, "0") != "" {
			tips = append(tips, head)
		}
	}
	if refs[gitfacts.StashRef] == "" {
		return tips, nil
	}
	out, err = r.Output(ctx, "", "log", "--walk-reflogs", "--encoding=none", "--format=%H", gitfacts.StashRef, "--")
	return append(tips, Records(out, "\n")...), err
}

// Published returns the commits of those tracking refs that are part of the remote's branch of the same name.
func (m *Mirror) Published(ctx context.Context, tracking gitfacts.Refs) []string {
	var commits []string
	for _, ref := range m.Refs {
		branch, isBranch := strings.CutPrefix(ref.Name, "refs/heads/")
		commit := tracking["refs/remotes/"+m.route.Name+"/"+branch]
		if !isBranch || commit == "" {
			continue
		}
		// The branch may have moved on since it was fetched.
		if commit == ref.Hash || m.obtain(ctx, []string{ref.Hash}) == nil && m.repo.Contains(ctx, ref.Hash, commit) {
			commits = append(commits, commit)
		}
	}
	return commits
}
