package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
)

// scratch returns an empty folder. The lock makes one enough, and the next user clears what a crash left.
func (s Store) scratch() (string, error) {
	dir := filepath.Join(s.Dir, "scratch")
	return dir, errors.Join(store.RemoveAll(dir), os.MkdirAll(dir, 0o700))
}

// Repair gives each of c's repositories back the objects that it has lost. It changes no file of the work tree.
func (s Store) Repair(ctx context.Context, c *Checkpoint) error {
	scratch, err := s.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, repo := range c.Repos {
		var packs []string
		for _, name := range repo.gitPacks() {
			packs = append(packs, s.blobPath(name))
		}
		// A submodule's folder may be gone too.
		if err := store.MakeDirs(s.Root, repo.Layout.Root, 0o755); err != nil {
			return err
		}
		if err := s.Git.Repo(repo.Layout).Repair(ctx, scratch, repo.State, packs); err != nil {
			return err
		}
	}
	return nil
}

// Revert takes back changes, whose old side is in target. If it is cut short,
// reverting what still differs finishes it. It returns the refs that could not be brought back.
func (s Store) Revert(ctx context.Context, target *Checkpoint, changes Changes) (lost []string, err error) {
	scratch, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if err := s.revertFiles(ctx, scratch, target, changes.Files); err != nil {
		return nil, err
	}
	for _, change := range changes.Repos {
		refs, err := s.Git.Repo(change.Old.Layout).Restore(ctx, scratch, change.New, change.Old)
		if err != nil {
			return nil, err
		}
		lost = append(lost, refs...)
	}
	return lost, nil
}

func (s Store) revertFiles(ctx context.Context, scratch string, target *Checkpoint, files []Change) error {
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range slices.Backward(files) {
		if change.New.Path != "" && (change.Old.Path == "" || change.Old.Mode.Type() != change.New.Mode.Type()) {
			if err := remove(root, change.Path); err != nil {
				return err
			}
		}
	}
	fromGit := map[string][]Node{}
	for _, change := range files {
		switch node := change.Old; {
		case node.Path == "" || node.Hash == change.New.Hash && node.Mode.Type() == change.New.Mode.Type() && change.New.Path != "":
		case node.Mode.IsDir():
			err = store.MakeDir(root, node.Path, 0o700)
		case node.InGit:
			owner := target.owner(s.Root, node.Path).Layout.Root
			fromGit[owner] = append(fromGit[owner], node)
			if err = store.MakeDir(root, filepath.Dir(node.Path), 0o755); err == nil && change.New.Mode.IsDir() {
				err = store.Clear(root, node.Path)
			}
		default:
			err = s.put(root, node)
		}
		if err != nil {
			return fmt.Errorf("cannot restore %s: %w", change.Path, err)
		}
	}
	for owner, nodes := range fromGit {
		if err := s.putFromGit(ctx, scratch, root, target.Repo(owner), nodes); err != nil {
			return err
		}
	}
	return restoreModes(root, target, files)
}

// putFromGit writes blobs as they are, since a checkout might convert them. Only an LFS file that is not held needs one.
func (s Store) putFromGit(ctx context.Context, scratch string, root *os.Root, repo Repo, nodes []Node) error {
	var plain []Node
	var hashes []string
	var pointers git.Index
	held, err := s.backedByLFS(ctx, repo, slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !n.LFS }))
	if err != nil {
		return err
	}
	for _, node := range nodes {
		switch path, _ := filepath.Rel(repo.Layout.Root, filepath.Join(s.Root, node.Path)); {
		case !node.LFS:
			plain, hashes = append(plain, node), append(hashes, node.Hash)
		case held[node.Hash] == "":
			pointers = append(pointers, git.Blob(path, node.Hash))
		default:
			if err := s.put(root, Node{Path: node.Path, Mode: node.Mode, Hash: held[node.Hash]}); err != nil {
				return fmt.Errorf("cannot restore %s: %w", node.Path, err)
			}
		}
	}
	err = s.Git.Repo(repo.Layout).Each(ctx, hashes, func(i int, _ string, content io.Reader) error {
		return store.PutIn(root, plain[i].Path, plain[i].Mode, content)
	})
	if err != nil {
		return err
	}
	return s.Git.Repo(repo.Layout).CheckOut(ctx, scratch, repo.Index, pointers)
}

// remove takes a file or a folder away. A folder that still holds something uncovered stays.
func remove(root *os.Root, path string) error {
	if err := store.MakeDir(root, filepath.Dir(path), 0o755); err != nil {
		return err
	}
	_ = root.Remove(filepath.Join(path, store.Partial)) // Only an interrupted run leaves one.
	if err := root.Remove(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	return nil
}

func (s Store) put(root *os.Root, node Node) error {
	blob, err := os.Open(s.blobPath(node.Hash))
	if err != nil {
		return err
	}
	defer blob.Close()
	return store.PutIn(root, node.Path, node.Mode, blob)
}

// restoreModes comes last, and children first, because a folder may be read-only.
func restoreModes(root *os.Root, target *Checkpoint, files []Change) error {
	touched := map[string]bool{}
	for _, change := range files {
		for path := change.Path; path != "." && !touched[path]; path = filepath.Dir(path) {
			touched[path] = true
		}
	}
	for _, node := range slices.Backward(target.nodes) {
		if !touched[node.Path] || node.Mode.Type() == fs.ModeSymlink {
			continue
		}
		if info, err := root.Lstat(node.Path); err == nil && info.Mode().Type() == node.Mode.Type() &&
			info.Mode().Perm() != node.Mode.Perm() {
			if err := root.Chmod(node.Path, node.Mode.Perm()); err != nil {
				return err
			}
		}
	}
	return nil
}
