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
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/git/gitstate"
)

// Work is what a draft has done. It is valid while the checkpoints are locked.
type Work struct {
	Summary

	Base, Tree *checkpoint.Checkpoint

	draft       *Draft
	checkpoints checkpoint.Store
	boxed       git.Program
}

// LoadBase returns the checkpoint from which the draft began.
func (d *Draft) LoadBase(checkpoints checkpoint.Store) (*checkpoint.Checkpoint, error) {
	base, err := checkpoints.Load(d.Base)
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the checkpoint from which draft %s began is damaged or missing; its own files are in %s", d.Name, d.Files())
	}
	return base, err
}

// Work reads the draft. Its .git is the box's to forge, so only boxed, a git that runs in the draft's box, reads that.
func (d *Draft) Work(ctx context.Context, checkpoints checkpoint.Store, boxed git.Program) (*Work, error) {
	base, err := d.LoadBase(checkpoints)
	if err != nil {
		return nil, err
	}
	if err := d.CheckWhole(); err != nil {
		return nil, err
	}
	var facts gitfacts.Facts
	if len(base.Repos) > 0 {
		facts = gitinspect.Inspect(ctx, boxed.Repo(base.Repos[0].Layout), gitinspect.Offline, gitinspect.Doubts{})
	}
	layer, err := d.workTree(base.Uncovered())
	if err != nil {
		return nil, err
	}
	w := &Work{Base: base, draft: d, checkpoints: checkpoints, boxed: boxed}
	if w.Tree, err = checkpoints.Merge(ctx, facts, base, layer); err != nil {
		return nil, fmt.Errorf("cannot read draft %s; enter it to repair it, or discard it: %w", d.Name, err)
	}
	w.LeftBehind = slices.DeleteFunc(slices.Clone(w.Tree.Uncovered()), func(path string) bool { return !d.wrote(filepath.Join(layer.Dir, path)) })
	for _, path := range w.Tree.DropRepositories(base) {
		if dir := filepath.Join(layer.Dir, path); len(hostfs.Tree{}.Glob(dir, "objects/*/*")) > 0 {
			w.LeftBehind = append(w.LeftBehind, path)
		} else {
			w.Controls = append(w.Controls, path)
		}
	}
	for i, repo := range w.Tree.Repos {
		var others []string
		was := base.Repo(repo.Layout.Root).State
		w.Tree.Repos[i].State, others = was.Taking(w.own(ctx, was, repo.State), w.operation(repo.Layout) == "")
		w.LeftBehind = append(w.LeftBehind, others...)
		for _, name := range []string{"config", "hooks"} {
			if path := filepath.Join(repo.Layout.Common, name); d.wrote(d.layer(path)) {
				w.Controls = append(w.Controls, d.project.Relative(path))
			}
		}
	}
	w.Changes = w.Tree.Since(base)
	return w, nil
}

// own takes out of a state what only shows through from the host, as it does in an overlay that is not frozen.
func (w *Work) own(ctx context.Context, base, seen gitstate.State) gitstate.State {
	d := w.draft
	if !d.Overlay || d.Frozen {
		return seen
	}
	host := gitinspect.Inspect(ctx, w.checkpoints.Git.Repo(base.Layout), gitinspect.Offline, gitinspect.Doubts{})
	for _, name := range slices.Concat(slices.Collect(maps.Keys(seen.Refs)), slices.Collect(maps.Keys(base.Refs))) {
		if seen.Refs[name] == host.Refs[name] {
			seen.Refs.Set(name, base.Refs[name])
		}
	}
	if !d.wrote(d.layer(filepath.Join(base.Layout.Dir, "index"))) {
		seen.Index = base.Index
	}
	if !d.wrote(d.layer(filepath.Join(base.Layout.Dir, "HEAD"))) && host.Config.Get("extensions.refstorage") == "" {
		seen.Head = base.Head
	}
	return seen
}

// operation names the merge or the like that is under way in the draft.
func (w *Work) operation(layout gitdir.Layout) string {
	return layout.OperationIf(func(path string) bool {
		info, err := os.Lstat(w.draft.layer(path))
		return err == nil && info.Mode()&fs.ModeDevice == 0 || err != nil && w.draft.Overlay && w.Base.Repo(layout.Root).Operation() != "" && hostfs.Tree{}.Exists(path)
	})
}

// Boxed returns one of the draft's repositories.
func (w *Work) Boxed(layout gitdir.Layout) git.Repo { return w.boxed.Repo(layout) }

// Job fills in the job that brings the draft's work into the project.
func (w *Work) Job(job *checkpoint.Job) error {
	for _, repo := range w.Base.Repos {
		if w.Tree.Repo(repo.Layout.Root).Layout.Dir == "" {
			return fmt.Errorf("git can no longer read %s in the draft; enter it to repair that, or discard it", repo.Layout.Root)
		}
		if operation := w.operation(repo.Layout); operation != "" {
			return fmt.Errorf("a %s is under way in the draft; enter it with `boxenv shell --draft=%s` and finish or abort it", operation, w.draft.Name)
		}
	}
	job.Base, job.Wanted, job.Source = w.Base, w.Tree, w.Boxed
	job.Purpose = gitmerge.Purpose{Message: "Merge draft " + w.draft.Name}
	return nil
}

// Begin comes right before an apply writes. before is the checkpoint that undoes it.
func (w *Work) Begin(before string) error {
	if err := w.bringLFS(); err != nil {
		return err
	}
	w.draft.Applying = before
	return w.draft.save()
}

// Keep notes that the apply is over, for a draft that stays.
func (w *Work) Keep() error {
	w.draft.Applying = ""
	return w.draft.save()
}

func (w *Work) bringLFS() error {
	var errs []error
	for _, repo := range w.Base.Repos {
		if hostfs.WithinAny(repo.LFS, w.draft.project.Trees()) {
			errs = append(errs, w.checkpoints.ImportLFS(repo, w.draft.layer(repo.LFS)))
		}
	}
	return errors.Join(errs...)
}

// Branch brings over the draft's HEAD as a new branch, with one more commit if it has files that are not committed.
// It returns how many commits of its own the draft has, and whether it made that one.
func (w *Work) Branch(ctx context.Context, name string) (own int, loose bool, err error) {
	if len(w.Tree.Repos) == 0 {
		return 0, false, errors.New("this project is no git repository, so it has no branches")
	}
	base, commit := w.Base.Repos[0], w.Tree.Repos[0].Commit()
	host := w.checkpoints.Git.Repo(base.Layout)
	if err := w.checkpoints.Refill(ctx, w.Base); err != nil {
		return 0, false, err
	}
	if err := host.Import(ctx, w.Boxed(base.Layout), []string{commit}, base.Tips()); err != nil {
		return 0, false, err
	}
	tip, err := w.commitFiles(ctx, host, commit)
	if err != nil {
		return 0, false, err
	}
	if tip == base.Commit() {
		return 0, false, errors.New("the draft has no commit of its own, and has changed no file that git would track")
	}
	var commits []gitfacts.Commit
	if commit != "" {
		commits, err = host.Missing(ctx, []string{commit}, base.Tips())
		if err != nil {
			return 0, false, err
		}
	}
	// The branch comes last, so that there is never one whose large files are missing.
	if err := w.bringLFS(); err != nil {
		return 0, false, err
	}
	return len(commits), tip != commit, host.CreateBranch(ctx, name, tip)
}

func (w *Work) commitFiles(ctx context.Context, host git.Repo, parent string) (string, error) {
	dir := filepath.Join(hostfs.Tree{}.Canonical(w.draft.dir()), "loose")
	defer store.RemoveAll(dir) //nolint:errcheck // It goes with the draft.
	if err := store.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	contents := w.checkpoints.Contents(ctx)
	defer contents.Close()
	var paths []string
	for _, change := range w.Changes.Files {
		if change.IsFolder() || change.Old.Ignored || change.New.Ignored ||
			slices.ContainsFunc(w.Base.Repos[0].Index.Links(), func(e gitindex.Entry) bool { return strings.HasPrefix(change.Path, e.Path+"/") }) {
			continue
		}
		if paths = append(paths, change.Path); change.New.Hash != "" {
			content := contents.Open(w.Tree, change.New)
			putErr := store.Put(dir, change.Path, change.New.Mode, content)
			closeErr := content.Close()
			if err := errors.Join(putErr, closeErr); err != nil {
				return "", err
			}
		}
	}
	return host.CommitFiles(ctx, dir, parent, paths, "Add what draft "+w.draft.Name+" had not committed")
}
