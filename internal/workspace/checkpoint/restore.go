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

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitstate"
)

// scratch returns an empty folder. The lock makes one enough, and the next user clears what a crash left.
func (s Store) scratch() (string, error) {
	dir := filepath.Join(s.Dir, "scratch")
	if err := store.RemoveAll(dir); err != nil {
		return dir, err
	}
	return dir, os.MkdirAll(dir, 0o700)
}

func (s Store) packs(repo Repo) (paths []string) {
	for _, name := range repo.gitPacks() {
		paths = append(paths, s.blobPath(name))
	}
	return paths
}

// repair makes each of c's repositories whole again.
func (s Store) repair(ctx context.Context, c *Checkpoint, rescue string) error {
	scratch, err := s.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, repo := range c.Repos {
		// A submodule's folder may be gone too.
		if err := store.MakeDirs(s.Root, repo.Layout.Root, 0o755); err != nil {
			return err
		}
		if err := gitstate.Repair(ctx, s.Git.Repo(repo.Layout), scratch, filepath.Join(rescue, s.relative(repo.Layout.Root)), repo.State, s.packs(repo)); err != nil {
			return err
		}
	}
	return nil
}

// Refill gives c's repositories back the unpushed objects that git has since thrown away.
func (s Store) Refill(ctx context.Context, c *Checkpoint) error {
	var errs []error
	for _, repo := range c.Repos {
		if gitdir.HasHead(repo.Layout.Dir) {
			errs = append(errs, gitstate.AddPacks(ctx, s.Git.Repo(repo.Layout), repo.Needs, s.packs(repo)))
		}
	}
	return errors.Join(errs...)
}

// ErrMoved reports a file that has changed after it was saved, and so was not overwritten.
var ErrMoved = errors.New("it has just changed")

// checkSaved is asked right before a path is removed or overwritten.
func (p *Plan) checkSaved(root *os.Root, path string, saved Node) error {
	info, err := root.Lstat(path)
	if err != nil || !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink || hostfs.StampFromInfo(info).Sum() == saved.Stamp {
		return nil //nolint:nilerr // It holds nothing, or just what was saved.
	}
	// Its stamp also moves when it is unlocked, or gains or loses another name.
	now, copied := Node{Path: path}, fs.FileInfo(nil)
	if saved.Unsaved() {
		copied, _ = os.Lstat(p.Store.blobPath(saved.Hash))
	} else if saved.Hash != "" {
		err = (&scanner{blobs: &blobs{format: p.blobs.format, dry: true}}).hash(root, path, info, &now)
	}
	if err != nil || saved.Hash == "" || now.Hash != saved.Hash && !os.SameFile(info, copied) {
		return fmt.Errorf("%s is left as it is, because %w", path, ErrMoved)
	}
	return nil
}

func (p *Plan) writeFiles(ctx context.Context, scratch string) (aside []string, err error) {
	root, err := hostfs.OpenRoot(p.Store.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if aside, err = p.clear(root); err != nil {
		return aside, err
	}
	fromGit := map[string][]Change{}
	for _, change := range p.Changes.Files {
		switch node := change.Old; {
		case node.Path == "" || node.Hash == change.New.Hash && node.Mode.Type() == change.New.Mode.Type() && change.New.Path != "":
		case node.InGit:
			owner := p.Wanted.owner(p.Store.Root, node.Path).Layout.Root
			fromGit[owner] = append(fromGit[owner], change)
		default:
			if err = p.checkSaved(root, change.Path, change.New); err == nil && node.Mode.IsDir() {
				err = store.MakeDir(root, node.Path, 0o700)
			} else if err == nil {
				err = p.Store.put(root, node)
			}
		}
		if err != nil {
			return aside, fmt.Errorf("cannot write %s: %w", change.Path, err)
		}
	}
	for owner, changes := range fromGit {
		if err := p.putFromGit(ctx, scratch, root, p.Wanted.Repo(owner), changes); err != nil {
			return aside, err
		}
	}
	return aside, p.setModes(root)
}

// clear removes what has to go, and moves back what was renamed. A folder that still holds something stays,
// under another name if a file is to take its place.
func (p *Plan) clear(root *os.Root) (aside []string, err error) {
	going := slices.DeleteFunc(slices.Clone(p.Changes.Files), func(c Change) bool {
		return c.New.Path == "" || c.Old.Path != "" && c.Old.Mode.Type() == c.New.Mode.Type()
	})
	for _, change := range going {
		if change.New.Mode.IsDir() {
			continue
		}
		if err = p.checkSaved(root, change.Path, change.New); err == nil {
			err = remove(root, change.Path)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, move := range p.Changes.Moves {
		if _, taken := root.Lstat(move.Was); taken == nil {
			return nil, fmt.Errorf("%s is not moved back to %s, because %w", move.Now, move.Was, ErrMoved)
		}
		if err := store.MakeDir(root, filepath.Dir(move.Was), 0o755); err != nil {
			return nil, err
		}
		if err := root.Rename(move.Now, move.Was); err != nil {
			return nil, err
		}
	}
	for _, change := range slices.Backward(going) {
		if !change.New.Mode.IsDir() {
			continue
		}
		if err := remove(root, change.Path); err != nil {
			return aside, err
		}
		if _, err := root.Lstat(change.Path); err == nil && change.Old.Path != "" {
			if aside = append(aside, store.AsideName(change.Path)); root.Rename(change.Path, aside[len(aside)-1]) != nil {
				return aside[:len(aside)-1], fmt.Errorf("the folder %s is in the way, and cannot be renamed", change.Path)
			}
		}
	}
	return aside, nil
}

// putFromGit writes blobs as they are, since a checkout might convert them. Only an LFS file that is not held needs one.
func (p *Plan) putFromGit(ctx context.Context, scratch string, root *os.Root, repo Repo, changes []Change) error {
	s := p.Store
	var plain []Change
	var hashes []string
	var inLFS []Node
	var pointers gitindex.Index
	for _, change := range changes {
		if change.Old.LFS {
			inLFS = append(inLFS, change.Old)
		} else {
			plain, hashes = append(plain, change), append(hashes, change.Old.Hash)
		}
	}
	held, err := s.backedByLFS(ctx, repo, inLFS)
	for _, change := range changes {
		if node := change.Old; node.LFS && err == nil {
			path, _ := filepath.Rel(repo.Layout.Root, filepath.Join(s.Root, node.Path))
			if err = p.checkSaved(root, change.Path, change.New); held[node.Hash] == "" {
				pointers = append(pointers, gitindex.Blob(path, node.Hash))
			} else if err == nil {
				err = s.put(root, Node{Path: node.Path, Mode: node.Mode, Hash: held[node.Hash]})
			}
		}
	}
	if err != nil {
		return err
	}
	err = s.Git.Repo(repo.Layout).Each(ctx, hashes, func(i int, _ string, content io.Reader) error {
		if err := p.checkSaved(root, plain[i].Path, plain[i].New); err != nil {
			return err
		}
		return store.PutIn(root, plain[i].Path, plain[i].Old.Mode, content)
	})
	if err != nil {
		return err
	}
	return s.Git.Repo(repo.Layout).CheckOut(ctx, scratch, repo.Index, pointers)
}

// remove takes a file or a folder away. A folder that still holds something stays.
func remove(root *os.Root, path string) error {
	if _, err := root.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := store.MakeDir(root, filepath.Dir(path), 0o755); err != nil {
		return err
	}
	_ = root.Remove(filepath.Join(path, store.TempName)) // Only an interrupted run leaves one.
	if err := root.Remove(path); !errors.Is(err, syscall.ENOTEMPTY) {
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

// setModes comes last, and children first, because a folder may be read-only.
func (p *Plan) setModes(root *os.Root) error {
	touched := map[string]bool{}
	for _, change := range p.Changes.Files {
		for path := change.Path; path != "." && !touched[path]; path = filepath.Dir(path) {
			touched[path] = true
		}
	}
	for _, node := range slices.Backward(p.now.with(p.Changes).nodes) {
		if !touched[node.Path] || node.Mode.Type() == fs.ModeSymlink {
			continue
		}
		info, err := root.Lstat(node.Path)
		if err != nil || info.Mode().Type() != node.Mode.Type() {
			continue
		}
		if !p.now.Wide { // It does not know these bits.
			node.Mode |= info.Mode() & specialBits
		}
		if info.Mode() != node.Mode {
			if err := root.Chmod(node.Path, node.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}
