package draft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitstate"
)

// Work is what a draft has done. It is valid only while the checkpoints stay locked.
type Work struct {
	Summary

	// Base is the checkpoint from which the draft began.
	Base *checkpoint.Checkpoint

	// Tree is Base with those of the draft's changes that an apply brings.
	Tree *checkpoint.Checkpoint

	draft       *Draft
	checkpoints checkpoint.Store
	boxed       git.Program
}

// LoadBase returns the checkpoint from which the draft began.
func (d *Draft) LoadBase(checkpoints checkpoint.Store) (*checkpoint.Checkpoint, error) {
	base, err := checkpoints.Load(d.Base)
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(
			"the checkpoint from which draft %s began is damaged or missing; its own files are in %s",
			d.Name, d.Files())
	}
	return base, err
}

// Work reads the draft. A box may have forged its .git, so that is read only by boxed, a git that runs in a box of the
// draft.
func (d *Draft) Work(ctx context.Context, checkpoints checkpoint.Store, boxed git.Program) (*Work, error) {
	base, err := d.LoadBase(checkpoints)
	if err != nil {
		return nil, err
	}
	if err := d.CheckWhole(); err != nil {
		return nil, err
	}
	w := &Work{Base: base, draft: d, checkpoints: checkpoints, boxed: boxed}

	var facts gitfacts.Facts
	if len(base.Repos) > 0 {
		facts = inspect(ctx, w.boxedRepo(base.Repos[0].Layout))
	}
	layer, err := d.describeLayer(base.Uncovered())
	if err != nil {
		return nil, err
	}
	w.Tree, err = checkpoints.Merge(ctx, facts, base, layer)
	if err != nil {
		return nil, fmt.Errorf("cannot read draft %s; enter it to repair it, or discard it: %w", d.Name, err)
	}

	w.noteUncoveredWork()
	w.dropNewGitDirs()
	for i := range w.Tree.Repos {
		w.keepApplicableState(ctx, &w.Tree.Repos[i])
		w.noteChangedControls(w.Tree.Repos[i].Layout)
	}
	w.Changes = w.Tree.Since(base)
	return w, nil
}

func inspect(ctx context.Context, repo git.Repo) gitfacts.Facts {
	return gitinspect.Inspect(ctx, repo, gitinspect.Offline, gitinspect.Doubts{})
}

// boxedRepo returns one of the draft's repositories.
func (w *Work) boxedRepo(layout gitdir.Layout) git.Repo { return w.boxed.Repo(layout) }

// noteUncoveredWork lists what the draft has written at paths that no checkpoint would cover.
func (w *Work) noteUncoveredWork() {
	for _, path := range w.Tree.Uncovered() {
		if w.draft.wrote(filepath.Join(w.draft.Files(), path)) {
			w.LeftBehind = append(w.LeftBehind, path)
		}
	}
}

// dropNewGitDirs keeps each .git that the draft has made in the work tree from being applied. One with objects has
// history that would be lost. One without has only git's controls.
func (w *Work) dropNewGitDirs() {
	for _, path := range w.Tree.DropRepositories(w.Base) {
		objects := hostfs.Tree{}.Glob(filepath.Join(w.draft.Files(), path), "objects/*/*")
		if len(objects) > 0 {
			w.LeftBehind = append(w.LeftBehind, path)
		} else {
			w.Controls = append(w.Controls, path)
		}
	}
}

// keepApplicableState reduces the state of one of the draft's repositories to what an apply brings.
func (w *Work) keepApplicableState(ctx context.Context, repo *checkpoint.Repo) {
	base := w.Base.Repo(repo.Layout.Root).State

	own := repo.State
	if w.draft.Overlay && !w.draft.Frozen {
		own = w.withoutHostsChanges(ctx, base, own)
	}
	isIdle := w.operationIn(repo.Layout) == ""

	applicable, unusualRefs := base.Taking(own, isIdle)
	repo.State = applicable
	w.LeftBehind = append(w.LeftBehind, unusualRefs...)
}

// withoutHostsChanges takes out of the state that a box sees whatever only shows through from the host, as it does in
// an overlay that is not frozen.
func (w *Work) withoutHostsChanges(ctx context.Context, base, seen gitstate.State) gitstate.State {
	host := inspect(ctx, w.checkpoints.Git.Repo(base.Layout))

	names := slices.Collect(maps.Keys(seen.Refs))
	names = slices.AppendSeq(names, maps.Keys(base.Refs))
	for _, name := range names {
		if seen.Refs[name] == host.Refs[name] {
			seen.Refs.Set(name, base.Refs[name])
		}
	}

	if !w.wroteHostPath(filepath.Join(base.Layout.Dir, "index")) {
		seen.Index = base.Index
	}

	// With reftable, the file HEAD stays as it is when the draft switches to another branch.
	usesReftable := host.Config.Get("extensions.refstorage") != ""
	if !usesReftable && !w.wroteHostPath(filepath.Join(base.Layout.Dir, "HEAD")) {
		seen.Head = base.Head
	}
	return seen
}

func (w *Work) noteChangedControls(layout gitdir.Layout) {
	for _, name := range []string{"config", "hooks"} {
		path := filepath.Join(layout.Common, name)
		if w.wroteHostPath(path) {
			w.Controls = append(w.Controls, w.draft.project.Relative(path))
		}
	}
}

// wroteHostPath reports whether the draft has changed its version of a path in the project.
func (w *Work) wroteHostPath(path string) bool { return w.draft.wrote(w.draft.layerPath(path)) }

// operationIn names the merge, rebase or the like that is under way in one of the draft's repositories, if there is
// one.
func (w *Work) operationIn(layout gitdir.Layout) string {
	return layout.OperationIf(func(path string) bool { return w.hasOperationFile(layout, path) })
}

// hasOperationFile reports whether the draft has one of the files by which git marks an operation, such as MERGE_HEAD.
func (w *Work) hasOperationFile(layout gitdir.Layout, path string) bool {
	info, err := os.Lstat(w.draft.layerPath(path))
	if err == nil {
		return info.Mode()&fs.ModeDevice == 0 // An overlay marks a deleted file with a device.
	}

	// The host's file shows through an overlay. It counts only if the operation was under way when the draft began.
	if !w.draft.Overlay || w.Base.Repo(layout.Root).Operation() == "" {
		return false
	}
	return hostfs.Tree{}.Exists(path)
}
