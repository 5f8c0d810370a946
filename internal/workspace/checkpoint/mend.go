package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitstate"
)

// Mend gives the repositories back the objects that the job needs, and clears stale locks. It changes no file of the
// work tree. If it has moved aside files that git could not read, it returns their folder, even with an error.
func (j Job) Mend(ctx context.Context) (rescued string, err error) {
	rescue := filepath.Join(j.Store.Dir, "unreadable", time.Now().UTC().Format("20060102-150405"))

	err = j.mend(ctx, rescue)
	if !(hostfs.Tree{}).Exists(rescue) {
		return "", err
	}
	return rescue, err
}

func (j Job) mend(ctx context.Context, rescue string) error {
	if j.Base == nil {
		return j.Store.repair(ctx, j.Wanted, rescue)
	}

	// If the run that is taken back left a repository unreadable, the record of its end lacks that repository.
	if j.Purpose.TakeBack && len(j.Base.Repos) < len(j.Wanted.Repos) {
		return j.Store.repair(ctx, j.Wanted, rescue)
	}

	if err := j.Store.Refill(ctx, j.Base); err != nil {
		return err
	}
	if j.Source != nil {
		return nil // The merge fetches Wanted's objects from there.
	}
	return j.Store.Refill(ctx, j.Wanted)
}

// repair makes each of c's repositories whole again. What git cannot read is moved to the folder rescue.
func (s Store) repair(ctx context.Context, c *Checkpoint, rescue string) error {
	scratch, err := s.makeScratchDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	for _, repo := range c.Repos {
		// A submodule's folder may be gone too.
		if err := store.MakeDirs(s.Root, repo.Layout.Root, 0o755); err != nil {
			return err
		}

		itsRescue := filepath.Join(rescue, s.relative(repo.Layout.Root))
		err := gitstate.Repair(ctx, s.Git.Repo(repo.Layout), scratch, itsRescue, repo.State, s.packPaths(repo))
		if err != nil {
			return err
		}
	}
	return nil
}

// Refill gives c's repositories back the unpushed objects that git has since thrown away.
func (s Store) Refill(ctx context.Context, c *Checkpoint) error {
	var errs []error
	for _, repo := range c.Repos {
		if !gitdir.HasHead(repo.Layout.Dir) {
			continue
		}
		err := gitstate.AddPacks(ctx, s.Git.Repo(repo.Layout), repo.Needs, s.packPaths(repo))
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (s Store) packPaths(repo Repo) []string {
	var paths []string
	for _, name := range repo.gitPacks() {
		paths = append(paths, s.blobPath(name))
	}
	return paths
}

// makeScratchDir returns an empty folder. The store's lock makes one name enough, and what a crash has left there is
// cleared by the next caller.
func (s Store) makeScratchDir() (string, error) {
	dir := filepath.Join(s.Dir, "scratch")
	if err := store.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, nil
}
