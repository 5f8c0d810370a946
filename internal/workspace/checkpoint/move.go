package checkpoint

import (
	"errors"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// Follow gives a renamed project the checkpoints of each work tree and second folder that it had. It can be run again.
func Follow(p project.Project, m project.Move) error {
	stores := func(p project.Project) string { return filepath.Join(p.State(), "checkpoints") }
	for _, dir := range (hostfs.Tree{}).Glob(stores(m.Before(p.Dirs)), "*") {
		from, to := Store{Dir: dir}, Store{Dir: filepath.Join(stores(p), m.TreeID(filepath.Base(dir)))}
		if from.Dir == to.Dir {
			continue
		}
		if err := to.Locked(func() error { return to.takeOver(from, m.Renames) }); err != nil {
			return err
		}
	}
	return nil
}

// takeOver removes each head only once its new one is on the disk. Bodies hold no absolute path.
func (s Store) takeOver(from Store, renames hostfs.Renames) error {
	if err := store.Merge(from.blobPath(""), s.blobPath("")); err != nil {
		return err
	}
	for _, id := range from.ids() {
		c, err := from.loadHead(id)
		if errors.Is(err, store.ErrDamaged) {
			continue // It comes along as it is, to be named with the others.
		} else if err != nil {
			return err
		}
		c.rename(renames)
		if err := store.Save(s.path(id), formatVersion, c); err != nil {
			return err
		}
		if err := from.Forget(id); err != nil {
			return err
		}
	}
	if err := store.Merge(from.Dir, s.Dir); err != nil {
		return err
	}
	return store.RemoveAll(from.Dir) // Its lock is left, and the blobs that both had.
}

func (c *Checkpoint) rename(renames hostfs.Renames) {
	for i, repo := range c.Repos {
		c.Repos[i].State, c.Repos[i].LFS = repo.Renamed(renames), renames.Apply(repo.LFS)
	}
	for i, folder := range c.Folders {
		c.Folders[i] = renames.Apply(folder)
	}
	if c.Proof = ""; c.After != nil {
		c.After.rename(renames)
	}
}
