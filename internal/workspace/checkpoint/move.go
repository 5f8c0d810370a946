package checkpoint

import (
	"errors"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitstate"
)

// Follow gives a renamed project the checkpoints of each work tree and second folder that it had.
// If it is cut short, it can be run again.
func Follow(p project.Project, m project.Move) error {
	old := m.OldProject(p.Dirs)
	for _, folder := range m.TreeFolders(storesDir(old), storesDir(p)) {
		if folder.From == folder.To {
			continue
		}
		from := Store{Dir: folder.From}
		to := Store{Dir: folder.To}
		if err := to.Locked(func() error { return to.takeOver(from, m.Renames) }); err != nil {
			return err
		}
	}
	return nil
}

// storesDir returns the folder that has a project's stores.
func storesDir(p project.Project) string { return filepath.Dir(Of(p, git.Program{}).Dir) }

// takeOver moves every checkpoint of another store into this one. Only the heads contain absolute paths.
func (s Store) takeOver(from Store, renames hostfs.Renames) error {
	// The blobs go first, so that each checkpoint that has arrived is whole.
	if err := store.Merge(from.blobDir(), s.blobDir()); err != nil {
		return err
	}
	for _, id := range from.ids() {
		if err := s.takeOverHead(from, id, renames); err != nil {
			return err
		}
	}

	// This brings the damaged heads as they are, so that the user is still told of them.
	if err := store.Merge(from.Dir, s.Dir); err != nil {
		return err
	}
	// What is left is the lock, and the blobs that both stores had.
	return store.RemoveAll(from.Dir)
}

// takeOverHead writes a head with its new paths, and removes the old one only once that is on the disk.
// It passes over a damaged head.
func (s Store) takeOverHead(from Store, id string, renames hostfs.Renames) error {
	c, err := from.loadHead(id)
	if errors.Is(err, store.ErrDamaged) {
		return nil
	}
	if err != nil {
		return err
	}

	c.renamePaths(renames)
	if err := store.Save(s.path(id), formatVersion, c); err != nil {
		return err
	}
	return from.Forget(id)
}

// renamePaths applies renames to every absolute path in a checkpoint's head.
func (c *Checkpoint) renamePaths(renames hostfs.Renames) {
	for i := range c.Repos {
		repo := &c.Repos[i]
		repo.Layout = gitdir.Layout{
			Root:   renames.Apply(repo.Layout.Root),
			Dir:    renames.Apply(repo.Layout.Dir),
			Common: renames.Apply(repo.Layout.Common),
		}
		repo.Files = renamedFiles(repo.Files, renames)
		repo.Fixtures = renamedFiles(repo.Fixtures, renames)
		repo.LFS = renames.Apply(repo.LFS)
	}
	for i, folder := range c.Folders {
		c.Folders[i] = renames.Apply(folder)
	}
	if c.After != nil {
		c.After.renamePaths(renames)
	}
}

// renamedFiles returns git's files under their new paths. Those that point to a folder get its new path as well.
func renamedFiles(files map[string]gitstate.File, renames hostfs.Renames) map[string]gitstate.File {
	renamed := make(map[string]gitstate.File, len(files))
	for path, file := range files {
		switch filepath.Base(path) {
		case ".git", "gitdir", "commondir":
			file.Data = []byte(renames.Pointer(string(file.Data)))
		}
		renamed[renames.Apply(path)] = file
	}
	return renamed
}
