package draft

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
)

// Work is what a draft has done. It is valid while the checkpoints are locked.
type Work struct {
	Base, Tree *checkpoint.Checkpoint
	Changes    checkpoint.Changes
	// LeftBehind are the paths that never reach the host: ignored folders, and the .git of a new repository.
	LeftBehind []string

	draft       *Draft
	checkpoints checkpoint.Store
	boxed       git.Program
}

// Work reads the draft. Its .git is the box's to forge, so only boxed, a git that runs in the draft's box, reads that.
func (d *Draft) Work(ctx context.Context, checkpoints checkpoint.Store, boxed git.Program) (*Work, error) {
	base, err := checkpoints.Load(d.Base)
	if err != nil {
		return nil, err
	}
	var facts git.Facts
	if len(base.Repos) > 0 {
		facts = boxed.Repo(base.Repos[0].Layout).Inspect(ctx, git.Offline, git.Doubts{})
	}
	layer, err := d.workTree(slices.Concat(base.Uncovered(), facts.Ignored))
	if err != nil {
		return nil, err
	}
	w := &Work{Base: base, draft: d, checkpoints: checkpoints, boxed: boxed}
	if w.Tree, err = checkpoints.Merge(ctx, facts, base, layer); err != nil {
		return nil, fmt.Errorf("cannot read draft %s; enter it to repair it, or discard it: %w", d.Name, err)
	}
	w.Changes, w.LeftBehind = w.Tree.Since(base), slices.Clone(w.Tree.Uncovered())
	w.Changes.Files = slices.DeleteFunc(w.Changes.Files, func(c checkpoint.Change) bool {
		if filepath.Base(c.Path) == ".git" && c.Old.Path == "" {
			w.LeftBehind = append(w.LeftBehind, c.Path)
		}
		return slices.Contains(strings.Split(strings.ToLower(c.Path), "/"), ".git")
	})
	for _, path := range base.Uncovered() {
		info, err := os.Lstat(filepath.Join(layer.Dir, path))
		if err == nil && (d.Overlay || info.ModTime().After(d.Created)) {
			w.LeftBehind = append(w.LeftBehind, path)
		}
	}
	return w, nil
}

// Boxed returns one of the draft's repositories.
func (w *Work) Boxed(layout git.Layout) git.Repo { return w.boxed.Repo(layout) }

// ConflictError reports what both the draft and the host have changed.
type ConflictError struct{ Items []string }

func (e *ConflictError) Error() string {
	return "nothing was applied, because you have changed these since the draft began:\n" + strings.Join(e.Items[:min(len(e.Items), 20)], "\n")
}

// Merge returns the changes that turn the host's work tree, as now describes it,
// into one with the draft's work. They are in the form that Revert takes.
func (w *Work) Merge(now *checkpoint.Checkpoint) (checkpoint.Changes, error) {
	uncovered := slices.DeleteFunc(slices.Clone(now.Uncovered()), func(path string) bool {
		return slices.Contains(w.Base.Uncovered(), path)
	})
	files, conflicts := mergeFiles(w.Changes.Files, now.Since(w.Base).Files, uncovered, w.draft.Applying != "")
	merged := checkpoint.Changes{Files: files}
	for _, repo := range w.Base.Repos {
		host, theirs := now.Repo(repo.Layout.Root).State, w.Tree.Repo(repo.Layout.Root).State
		if host.Layout.Dir == "" || theirs.Layout.Dir == "" {
			conflicts = append(conflicts, repo.Layout.Root+", which git can no longer read")
			continue
		}
		if err := w.checkIdle(repo.Layout); err != nil {
			return merged, err
		}
		wanted, both := host.Merge(repo.State, theirs, host.Layout.Movable())
		if conflicts = append(conflicts, both...); !host.Since(wanted).Empty() {
			merged.Repos = append(merged.Repos, checkpoint.RepoChange{Old: wanted, New: host})
		}
	}
	if slices.Sort(conflicts); len(conflicts) > 0 {
		return merged, &ConflictError{slices.Compact(conflicts)}
	}
	return merged, nil
}

// mergeFiles decides what to write, given the draft's and the host's changes since the draft began. uncovered
// is what the host has newly ignored, so that no checkpoint holds it. resumed is set after an apply that was cut short.
func mergeFiles(draft, host []checkpoint.Change, uncovered []string, resumed bool) (files []checkpoint.Change, conflicts []string) {
	ours := map[string]checkpoint.Change{}
	for _, change := range host {
		ours[change.Path] = change
	}
	for _, change := range draft {
		current := change.Old
		if own, changed := ours[change.Path]; changed {
			current = own.New
		}
		switch {
		case current.Same(change.New):
		case hostfs.WithinAny(change.Path, uncovered) || collides(change, current, ours, resumed):
			conflicts = append(conflicts, change.Path)
		default:
			files = append(files, checkpoint.Change{Path: change.Path, Old: change.New, New: current})
		}
	}
	return files, conflicts
}

// collides reports whether writing the draft's change would overwrite something that the host has done.
func collides(change checkpoint.Change, current checkpoint.Node, ours map[string]checkpoint.Change, resumed bool) bool {
	// An apply that was cut short may have removed one kind of file and not yet made the other.
	interrupted := resumed && current.Path == ""
	if !current.Same(change.Old) && !interrupted && (!current.Mode.IsDir() || !change.New.Mode.IsDir()) {
		return true
	}
	for dir := filepath.Dir(change.Path); dir != "." && change.New.Path != ""; dir = filepath.Dir(dir) {
		if own := ours[dir]; own.New.Hash != "" {
			return true
		}
	}
	if current.Mode.IsDir() && change.New.Hash != "" {
		for path, own := range ours {
			if hostfs.Within(path, change.Path) && own.New.Path != "" {
				return true
			}
		}
	}
	return false
}

func (w *Work) checkIdle(layout git.Layout) error {
	if operation := layout.Operation(); operation != "" {
		return fmt.Errorf("a %s is under way in the project; finish or abort it first", operation)
	}
	if operation := (git.Layout{Dir: w.draft.layer(layout.Dir)}).Operation(); operation != "" {
		return fmt.Errorf("a %s is under way in the draft; enter it with `boxenv shell --draft=%s` and finish or abort it", operation, w.draft.Name)
	}
	return nil
}

// Write carries out the changes that Merge returned. before is the checkpoint that undoes them.
func (w *Work) Write(ctx context.Context, changes checkpoint.Changes, before string) error {
	for _, change := range changes.Repos {
		layout := change.Old.Layout
		if err := w.checkpoints.Git.Repo(layout).Import(ctx, w.Boxed(layout), change.Old.Objects(), change.New.Tips()); err != nil {
			return err
		}
	}
	w.draft.Applying = before
	if err := w.draft.save(); err != nil {
		return err
	}
	lost, err := w.checkpoints.Revert(ctx, w.Tree, changes)
	if err == nil && len(lost) > 0 {
		err = errors.New("the draft lacks the commits of " + strings.Join(lost, ", "))
	}
	return err
}

// Branch brings over the commits of the draft's HEAD as a new branch, and nothing else.
func (w *Work) Branch(ctx context.Context, name string) error {
	if len(w.Tree.Repos) == 0 || w.Tree.Repos[0].Commit() == w.Base.Repos[0].Commit() {
		return errors.New("the draft has no commit of its own")
	}
	layout, commit := w.Base.Repos[0].Layout, w.Tree.Repos[0].Commit()
	host := w.checkpoints.Git.Repo(layout)
	if err := host.Import(ctx, w.Boxed(layout), []string{commit}, w.Base.Repos[0].Tips()); err != nil {
		return err
	}
	return host.CreateBranch(ctx, name, commit)
}
