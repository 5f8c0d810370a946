package journal

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitjudge"
	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/gitfs/gitrules"
	"boxenv/internal/workspace/guard"
)

// Git's filter keeps aside what a box writes to git's folder and may not pass to the host. This file makes that filter
// for a run, and hands what it has kept aside to the user for review.

// Filter returns git's filter for this run. What it keeps aside lies with the entry, and so survives kill -9.
func (e *Entry) Filter(rules gitrules.Rules) *gitfs.Filter {
	rules.Trusts = e.guard.History.TrustsProgram
	e.filter = gitfs.New(rules, e.program(), e.aside(), marksOf(e.Project))
	return e.filter
}

func (e *Entry) aside() gitfs.Aside { return gitfs.Aside(hostfs.Tree{}.Canonical(e.dir) + "/aside") }

// marksOf returns the list of the submodules that a project's boxes have added, and that the host's git stays out of.
func marksOf(p project.Project) gitfs.Marks {
	return gitfs.Marks(hostfs.Tree{}.Canonical(p.State()) + "/marked-links")
}

// clearMarks lets git into the submodules that boxes have added, once the project's last box is gone and checked.
func (e *Entry) clearMarks() error {
	marks := marksOf(e.Project)
	if !(hostfs.Tree{}).Exists(string(marks)) {
		return nil
	}

	for _, other := range openEntries(e.Project.Dirs) {
		if other.dir != e.dir && other.Project.ID() == e.Project.ID() {
			return nil
		}
	}
	return marks.Clear(e.program())
}

// holdAside moves to the quarantine what the filter has not passed.
func (e *Entry) holdAside(ctx context.Context) error {
	var errs []error
	for _, leftover := range e.aside().Leftovers() {
		tree, isInTree := e.treeOf(leftover.Path)
		if !isInTree {
			continue
		}
		reason, needsReview := e.judgeLeftover(ctx, leftover)
		if !needsReview {
			continue
		}

		item := guard.Item{Path: leftover.Path, Reason: reason}
		errs = append(errs, e.guard.Quarantine.Adopt(tree, item, leftover.Content))
	}
	return errors.Join(errs...)
}

// treeOf returns the folder that contains path, of those that the run can write.
func (e *Entry) treeOf(path string) (tree string, found bool) {
	for _, tree := range e.Project.Trees() {
		if hostfs.Within(path, tree) {
			return tree, true
		}
	}
	return "", false
}

// judgeLeftover says whether the user has to review something that the filter has kept aside, and why.
func (e *Entry) judgeLeftover(ctx context.Context, leftover gitfs.Leftover) (reason string, needsReview bool) {
	const (
		usualReason = "git could run it, or be led by it to something that runs"
		maxCompared = 4 << 20
	)

	info, err := os.Lstat(leftover.Content)
	if err != nil || !info.Mode().IsRegular() {
		return usualReason, true
	}

	// An index is aside only while the filter passes it on. If boxenv was killed just then, the box's git never learned
	// that it had been written, so nothing is lost by dropping it.
	name := filepath.Base(leftover.Path)
	wasKilled := e.filter == nil
	if wasKilled && name == "index" && gitdir.HasHead(filepath.Dir(leftover.Path)) {
		return "", false
	}

	fromBox, err := store.Read(os.OpenFile, leftover.Content, maxCompared)
	if err != nil {
		return usualReason, true
	}
	onHost, err := store.Read(os.OpenFile, leftover.Path, maxCompared)
	if err == nil && bytes.Equal(fromBox, onHost) {
		return "", false
	}
	if name != "config" && name != "config.worktree" {
		return usualReason, true
	}

	keys, err := e.compareConfigs(ctx, leftover, fromBox, onHost)
	if err != nil {
		return usualReason, true
	}
	if len(keys) == 0 {
		return "", false // The host has every setting, if in another order or with marks.
	}
	return describeHeldSettings(keys), true
}

// compareConfigs returns the keys in which a box's config differs from the host's.
//
// The host's has a mark on each remote that a box has added, and those do not count. They are copied to the box's
// version, so that accepting one of its settings does not approve such a remote too.
func (e *Entry) compareConfigs(ctx context.Context, leftover gitfs.Leftover, fromBox, onHost []byte) ([]string, error) {
	boxConfig, err := e.program().ParseConfig(ctx, fromBox)
	if err != nil {
		return nil, err
	}
	_, hostConfig, addedRemotes, err := e.program().Unmark(ctx, onHost)
	if err != nil {
		return nil, err
	}

	// If the marks cannot be copied, the review shows that they would go.
	if len(addedRemotes) > 0 {
		marked, err := e.program().Mark(ctx, fromBox, boxConfig, addedRemotes)
		if err == nil {
			_ = store.Write(leftover.Content, marked, 0o600)
		}
	}
	return boxConfig.Differing(hostConfig), nil
}

func describeHeldSettings(keys []string) string {
	reason := "the box changed " + strings.Join(gitconfig.Names(keys), ", ") + ", " + gitjudge.WhyHeld
	if slices.ContainsFunc(keys, gitjudge.ChoosesARemote) {
		reason += "; `boxenv allow --remotes` lets boxes choose a new remote"
	}
	return reason
}
