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
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitstate"
)

// This file carries out a plan. In a plan's changes, Old is what is to be, and New is what the tree had at the scan.

// Carry makes the changes. If it is cut short, the same job finishes them. It returns the refs whose commits are gone
// for good, and the new names of the folders that were in the way and contain what no checkpoint covers.
func (p *Plan) Carry(ctx context.Context) (lostRefs, aside []string, err error) {
	scratch, err := p.Store.makeScratchDir()
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)

	if err := p.importMergedObjects(ctx); err != nil {
		return nil, nil, err
	}

	aside, err = p.changeFiles(ctx, scratch)
	if err != nil {
		return nil, aside, err
	}

	for _, change := range p.Changes.Repos {
		repo := p.Store.Git.Repo(change.Old.Layout)
		refs, err := gitstate.Restore(ctx, repo, scratch, change.New, change.Old)
		lostRefs = append(lostRefs, refs...)
		if err != nil {
			return lostRefs, aside, err
		}
	}
	return lostRefs, aside, nil
}

// importMergedObjects gives each repository the objects that a merge has made or fetched in its scratch repository.
func (p *Plan) importMergedObjects(ctx context.Context) error {
	for _, change := range p.Changes.Repos {
		scratch, wasMerged := p.scratchRepos[change.Old.Layout.Root]
		if !wasMerged {
			continue
		}
		repo := p.Store.Git.Repo(change.Old.Layout)
		if err := repo.Import(ctx, scratch.Repo, change.Old.Objects(), change.New.Tips()); err != nil {
			return err
		}
	}
	return nil
}

// changeFiles carries out the changes to the work tree, and returns the new names of the folders that it has set aside.
func (p *Plan) changeFiles(ctx context.Context, scratch string) (aside []string, err error) {
	root, err := hostfs.OpenRoot(p.Store.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	// Folders go last, since something that is moved back may have been in one.
	if err := p.removeFiles(root); err != nil {
		return nil, err
	}
	if err := p.moveBack(root); err != nil {
		return nil, err
	}
	aside, err = p.removeFolders(root)
	if err != nil {
		return aside, err
	}

	if err := p.writeFiles(ctx, scratch, root); err != nil {
		return aside, err
	}
	return aside, p.setModes(root)
}

// ErrJustChanged reports a file that has changed after it was saved, and so was not overwritten.
var ErrJustChanged = errors.New("it has just changed")

// checkSaved is called right before a path is removed or overwritten. It returns an error if that would lose content
// which the plan has not saved.
func (p *Plan) checkSaved(root *os.Root, change Change) error {
	info, err := root.Lstat(change.Path)
	if err != nil {
		return nil //nolint:nilerr // There is nothing to lose. If the path cannot be reached, the write reports that.
	}
	if !info.Mode().IsRegular() && !isLink(info.Mode()) {
		return nil
	}

	if p.isAsSaved(root, change, info) {
		return nil
	}
	return fmt.Errorf("%s is left as it is, because %w", change.Path, ErrJustChanged)
}

// isAsSaved reports whether the file that info describes still has the content that the plan has saved for a change.
func (p *Plan) isAsSaved(root *os.Root, change Change, info fs.FileInfo) bool {
	saved := change.New
	if hostfs.StampFromInfo(info).Sum() == saved.Stamp {
		return true
	}
	if !saved.HasContent() {
		return false
	}

	// A stamp also changes when the scan restores access to the file, or when the file gains or loses another name.
	if saved.isUnread() {
		blob, err := os.Lstat(p.Store.blobPath(saved.Hash))
		return err == nil && os.SameFile(info, blob)
	}
	hasher := &blobs{format: p.blobs.format, hashOnly: true}
	hash, err := hasher.addSingleFile(root, change.Path, info)
	return err == nil && hash == saved.Hash
}

// needsRemoval reports whether what the tree has must go: nothing is to be there, or something of another kind.
func (c Change) needsRemoval() bool {
	if !c.New.Exists() {
		return false
	}
	return !c.Old.Exists() || c.Old.Mode.Type() != c.New.Mode.Type()
}

// needsWriting reports whether something has to be created or overwritten, and not just removed or given another mode.
func (c Change) needsWriting() bool {
	if !c.Old.Exists() {
		return false
	}
	return !c.New.Exists() || c.Old.Mode.Type() != c.New.Mode.Type() || c.Old.Hash != c.New.Hash
}

func (p *Plan) removeFiles(root *os.Root) error {
	for _, change := range p.Changes.Files {
		if !change.needsRemoval() || change.New.Mode.IsDir() {
			continue
		}
		if err := p.checkSaved(root, change); err != nil {
			return err
		}
		if err := remove(root, change.Path); err != nil {
			return err
		}
	}
	return nil
}

// moveBack gives what no checkpoint covers its old name again. It replaces nothing.
func (p *Plan) moveBack(root *os.Root) error {
	for _, move := range p.Changes.Moves {
		if _, err := root.Lstat(move.Was); err == nil {
			return fmt.Errorf("%s is not moved back to %s, because %w", move.Now, move.Was, ErrJustChanged)
		}
		if err := store.MakeDir(root, filepath.Dir(move.Was), 0o755); err != nil {
			return err
		}
		if err := root.Rename(move.Now, move.Was); err != nil {
			return err
		}
	}
	return nil
}

// removeFolders removes the folders that have to go, children first. One that still contains something stays. If a file
// is to take its place, it gets another name, which is among those returned.
func (p *Plan) removeFolders(root *os.Root) (aside []string, err error) {
	for _, change := range slices.Backward(p.Changes.Files) {
		if !change.needsRemoval() || !change.New.Mode.IsDir() {
			continue
		}
		if err := remove(root, change.Path); err != nil {
			return aside, err
		}

		_, err := root.Lstat(change.Path)
		isStillThere := err == nil
		if !isStillThere || !change.Old.Exists() {
			continue
		}

		newName := store.AsideName(change.Path)
		if err := root.Rename(change.Path, newName); err != nil {
			return aside, fmt.Errorf("the folder %s is in the way, and cannot be renamed", change.Path)
		}
		aside = append(aside, newName)
	}
	return aside, nil
}

// remove deletes a file or an empty folder, also from a folder that is read-only. A folder that is not empty stays.
func remove(root *os.Root, path string) error {
	if _, err := root.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := store.MakeDir(root, filepath.Dir(path), 0o755); err != nil {
		return err
	}

	// Mostly there is no such temporary file. Only a job that was killed leaves one.
	_ = root.Remove(filepath.Join(path, store.TempName))

	err := root.Remove(path)
	if errors.Is(err, syscall.ENOTEMPTY) {
		return nil
	}
	return err
}

// writeFiles makes the folders and the files that come from the store, and then those that come from git.
func (p *Plan) writeFiles(ctx context.Context, scratch string, root *os.Root) error {
	fromGit := map[string][]Change{}
	for _, change := range p.Changes.Files {
		if !change.needsWriting() {
			continue
		}
		if change.Old.InGit {
			repoRoot := p.Wanted.ownerOf(p.Store.Root, change.Old.Path).Layout.Root
			fromGit[repoRoot] = append(fromGit[repoRoot], change)
			continue
		}
		if err := p.writeFromStore(root, change); err != nil {
			return fmt.Errorf("cannot write %s: %w", change.Path, err)
		}
	}

	for repoRoot, changes := range fromGit {
		if err := p.writeFromGit(ctx, scratch, root, p.Wanted.Repo(repoRoot), changes); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) writeFromStore(root *os.Root, change Change) error {
	if err := p.checkSaved(root, change); err != nil {
		return err
	}

	wanted := change.Old
	if wanted.Mode.IsDir() {
		return store.MakeDir(root, wanted.Path, 0o700) // It gets its own mode in setModes, once it is filled.
	}
	return p.Store.putBlob(root, wanted.Path, wanted.Mode, wanted.Hash)
}

// putBlob replaces the file or link at path with the content of a blob, in one step.
func (s Store) putBlob(root *os.Root, path string, mode fs.FileMode, name string) error {
	blob, err := os.Open(s.blobPath(name))
	if err != nil {
		return err
	}
	defer blob.Close()

	return store.PutIn(root, path, mode, blob)
}

// writeFromGit writes files of one repository. It writes git's blobs as they are, since a checkout might convert them.
// Only a file of Git LFS whose object is not in the store needs a checkout.
func (p *Plan) writeFromGit(ctx context.Context, scratch string, root *os.Root, repo Repo, changes []Change) error {
	var plain, inLFS []Change
	var hashes []string
	for _, change := range changes {
		if change.Old.LFS {
			inLFS = append(inLFS, change)
			continue
		}
		plain = append(plain, change)
		hashes = append(hashes, change.Old.Hash)
	}

	toCheckOut, err := p.writeSavedLFS(ctx, root, repo, inLFS)
	if err != nil {
		return err
	}

	gitRepo := p.Store.Git.Repo(repo.Layout)
	err = gitRepo.Each(ctx, hashes, func(i int, _ string, content io.Reader) error {
		change := plain[i]
		if err := p.checkSaved(root, change); err != nil {
			return err
		}
		return store.PutIn(root, change.Path, change.Old.Mode, content)
	})
	if err != nil {
		return err
	}

	return gitRepo.CheckOut(ctx, scratch, repo.Index, toCheckOut)
}

// writeSavedLFS writes the files of Git LFS whose objects are in the store. It returns the pointers of the others.
func (p *Plan) writeSavedLFS(ctx context.Context, root *os.Root, repo Repo, changes []Change) (gitindex.Index, error) {
	var nodes []Node
	for _, change := range changes {
		nodes = append(nodes, change.Old)
	}
	blobOf, err := p.Store.backedByLFS(ctx, repo, nodes)
	if err != nil {
		return nil, err
	}

	var others gitindex.Index
	for _, change := range changes {
		if err := p.checkSaved(root, change); err != nil {
			return nil, err
		}

		wanted := change.Old
		blob := blobOf[wanted.Hash]
		if blob == "" {
			inRepo, _ := filepath.Rel(repo.Layout.Root, p.Store.absolute(wanted.Path)) // Both paths are absolute.
			others = append(others, gitindex.Blob(inRepo, wanted.Hash))
			continue
		}
		if err := p.Store.putBlob(root, wanted.Path, wanted.Mode, blob); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// setModes gives each changed path its mode, and the folders above it theirs, which writing in them may have changed.
// It comes last and takes children first, because a folder may be read-only.
func (p *Plan) setModes(root *os.Root) error {
	touched := pathSet{}
	for _, change := range p.Changes.Files {
		touched.addWithParents(change.Path)
	}

	// The bits that the checkpoint has not recorded stay as they are.
	unrecordedBits := specialBits &^ p.now.detail.specialBits

	result := p.now.withOldSides(p.Changes)
	for _, node := range slices.Backward(result.nodes) {
		if !touched[node.Path] || isLink(node.Mode) {
			continue
		}
		info, err := root.Lstat(node.Path)
		if err != nil || info.Mode().Type() != node.Mode.Type() {
			continue
		}

		mode := node.Mode | info.Mode()&unrecordedBits
		if info.Mode() == mode {
			continue
		}
		if err := root.Chmod(node.Path, mode); err != nil {
			return err
		}
	}
	return nil
}
