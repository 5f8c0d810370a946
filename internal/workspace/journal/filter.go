package journal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitjudge"
	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/gitfs/gitrules"
	"boxenv/internal/workspace/guard"
)

// Filter returns git's filter for this run. What it keeps aside lies with the entry, and so survives kill -9.
func (r *Entry) Filter(rules gitrules.Rules) *gitfs.Filter {
	rules.Trusts = r.guard.History.TrustsProgram
	r.filter = gitfs.New(rules, r.program(), r.aside(), r.marks())
	r.guard.AddsNoLink = r.filter.AddsNoLink
	return r.filter
}

func (r *Entry) aside() gitfs.Aside { return gitfs.Aside(hostfs.Tree{}.Canonical(r.dir) + "/aside") }

func (r *Entry) marks() gitfs.Marks {
	return gitfs.Marks(hostfs.Tree{}.Canonical(r.Project.State()) + "/marked-links")
}

// holdAside moves to quarantine what the filter did not pass.
func (r *Entry) holdAside(ctx context.Context) error {
	var errs []error
	for _, left := range r.aside().Leftovers() {
		at := slices.IndexFunc(r.Project.Trees(), func(tree string) bool { return hostfs.Within(left.Path, tree) })
		if reason := r.whyAside(ctx, left); at >= 0 && reason != "" {
			item := guard.Item{Path: left.Path, Reason: reason}
			errs = append(errs, r.guard.Quarantine.Adopt(r.Project.Trees()[at], item, left.Content))
		}
	}
	return errors.Join(errs...)
}

// whyAside is empty if there is nothing to review.
func (r *Entry) whyAside(ctx context.Context, left gitfs.Leftover) string {
	const limit, reason = 4 << 20, "git could run it, or be led by it to something that runs"
	if info, err := os.Lstat(left.Content); err != nil || !info.Mode().IsRegular() {
		return reason
	}
	// boxenv was killed while it passed this on, so the box's git never finished writing it.
	if r.filter == nil && filepath.Base(left.Path) == "index" && gitdir.HasHead(filepath.Dir(left.Path)) {
		return ""
	}
	boxes, boxErr := store.Read(os.OpenFile, left.Content, limit)
	hosts, hostErr := store.Read(os.OpenFile, left.Path, limit)
	if boxErr == nil && hostErr == nil && slices.Equal(boxes, hosts) {
		return ""
	}
	if name := filepath.Base(left.Path); boxErr == nil && (name == "config" || name == "config.worktree") {
		if keys, err := r.keepMarks(ctx, left, boxes, hosts); err == nil {
			return whySettings(keys)
		}
	}
	return reason
}

// whySettings is empty without keys: the host has every setting then, if in another order or with marks.
func whySettings(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	why := "the box changed " + strings.Join(gitconfig.Names(keys), ", ") + ", " + gitjudge.WhyHeld
	if slices.ContainsFunc(keys, gitjudge.ChoosesARemote) {
		why += "; `boxenv allow --remotes` lets boxes choose a new remote"
	}
	return why
}

// keepMarks gives a held config the host's marks on added remotes, so that accepting a setting approves no remote.
// It returns the keys in which the two differ besides.
func (r *Entry) keepMarks(ctx context.Context, left gitfs.Leftover, boxes, hosts []byte) ([]string, error) {
	now, err := r.program().ParseConfig(ctx, boxes)
	if err != nil {
		return nil, err
	}
	_, was, added, err := r.program().Unmark(ctx, hosts)
	if err != nil {
		return nil, err
	}
	if marked, err := r.program().Mark(ctx, boxes, now, added); err == nil && len(added) > 0 {
		_ = store.Write(left.Content, marked, 0o600) // Otherwise the review shows that the marks would go.
	}
	return now.Differing(was), nil
}

// clearMarks lets git into the submodules that boxes have added, once the last of those is gone and checked.
func (r *Entry) clearMarks() error {
	if !(hostfs.Tree{}).Exists(string(r.marks())) ||
		slices.ContainsFunc(others(r.Project.Dirs), func(other *Entry) bool { return other.dir != r.dir && other.Project.ID() == r.Project.ID() }) {
		return nil
	}
	return r.marks().Clear(r.program())
}
