package draft

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitmerge"
)

// This file has the two ways in which a draft's work reaches the project: as a merge, or as a new branch.

// Job fills in the job that merges the draft's work into the project. It refuses a draft that is not ready for that.
func (w *Work) Job(job *checkpoint.Job) error {
	for _, repo := range w.Base.Repos {
		root := repo.Layout.Root
		if w.Tree.Repo(root).Layout.Dir == "" {
			return fmt.Errorf("git can no longer read %s in the draft; enter it to repair that, or discard it", root)
		}
		if operation := w.operationIn(repo.Layout); operation != "" {
			return fmt.Errorf(
				"a %s is under way in the draft; enter it with `boxenv shell --draft=%s` and finish or abort it",
				operation, w.draft.Name)
		}
	}

	job.Base = w.Base
	job.Wanted = w.Tree
	job.Source = w.boxedRepo
	job.Purpose = gitmerge.Purpose{Message: "Merge draft " + w.draft.Name}
	return nil
}

// Begin is called right before an apply writes. before is the ID of the checkpoint that undoes the apply.
func (w *Work) Begin(before string) error {
	if err := w.importLFS(); err != nil {
		return err
	}
	w.draft.Applying = before
	return w.draft.save()
}

// Keep notes that the apply is over, for a draft that is not discarded.
func (w *Work) Keep() error {
	w.draft.Applying = ""
	return w.draft.save()
}

// importLFS gives the project's repositories the objects of Git LFS that the draft has added.
func (w *Work) importLFS() error {
	var errs []error
	for _, repo := range w.Base.Repos {
		if hostfs.WithinAny(repo.LFS, w.draft.project.Trees()) {
			errs = append(errs, w.checkpoints.ImportLFS(repo, w.draft.layerPath(repo.LFS)))
		}
	}
	return errors.Join(errs...)
}

// Branch gives the project the draft's HEAD as a new branch, with one more commit if the draft has files that it has
// not committed. It returns how many commits of its own the draft has, and whether it has added that one.
func (w *Work) Branch(ctx context.Context, name string) (ownCommits int, addedCommit bool, err error) {
	if len(w.Tree.Repos) == 0 {
		return 0, false, errors.New("this project is no git repository, so it has no branches")
	}
	base := w.Base.Repos[0]
	head := w.Tree.Repos[0].Commit()
	host := w.checkpoints.Git.Repo(base.Layout)

	// The draft's commits rest on the base's, which the host's git may have thrown away since.
	if err := w.checkpoints.Refill(ctx, w.Base); err != nil {
		return 0, false, err
	}
	if err := host.Import(ctx, w.boxedRepo(base.Layout), []string{head}, base.Tips()); err != nil {
		return 0, false, err
	}

	tip, err := w.commitFiles(ctx, host, head)
	if err != nil {
		return 0, false, err
	}
	if tip == base.Commit() {
		return 0, false, errors.New("the draft has no commit of its own, and has changed no file that git would track")
	}

	if head != "" {
		commits, err := host.Missing(ctx, []string{head}, base.Tips())
		if err != nil {
			return 0, false, err
		}
		ownCommits = len(commits)
	}

	// The branch comes last, so that there is never one whose large files are missing.
	if err := w.importLFS(); err != nil {
		return 0, false, err
	}
	if err := host.CreateBranch(ctx, name, tip); err != nil {
		return 0, false, err
	}
	return ownCommits, tip != head, nil
}

// commitFiles commits the draft's changed files on top of parent, in the host's repository. It returns the new commit,
// or parent if that has them all. Git reads them from a temporary folder, and not from the layer that a box has
// written.
func (w *Work) commitFiles(ctx context.Context, host git.Repo, parent string) (string, error) {
	dir := filepath.Join(hostfs.Tree{}.Canonical(w.draft.dir()), "loose")
	if err := store.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	defer store.RemoveAll(dir) //nolint:errcheck // At the latest it goes with the draft.

	contents := w.checkpoints.Contents(ctx)
	defer contents.Close()

	var paths []string
	for _, change := range w.committableChanges() {
		paths = append(paths, change.Path)
		if !change.New.HasContent() {
			continue // A path that the folder lacks is committed as deleted.
		}

		content := contents.Open(w.Tree, change.New)
		putErr := store.Put(dir, change.Path, change.New.Mode, content)
		closeErr := content.Close()
		if err := errors.Join(putErr, closeErr); err != nil {
			return "", err
		}
	}
	return host.CommitFiles(ctx, dir, parent, paths, "Add what draft "+w.draft.Name+" had not committed")
}

// committableChanges returns the changes to files that the project's own repository would track.
func (w *Work) committableChanges() []checkpoint.Change {
	submodules := w.Base.Repos[0].Index.Links()

	var changes []checkpoint.Change
	for _, change := range w.Changes.Files {
		isIgnored := change.Old.Ignored || change.New.Ignored
		if change.IsFolder() || isIgnored || isInSubmodule(change.Path, submodules) {
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func isInSubmodule(path string, submodules gitindex.Index) bool {
	for _, submodule := range submodules {
		if strings.HasPrefix(path, submodule.Path+"/") {
			return true
		}
	}
	return false
}
