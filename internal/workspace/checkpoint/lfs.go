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
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// Nothing in a repository says which objects of Git LFS the remote has: a push with --no-verify sends only the
// pointers. So a checkpoint saves them all, each as one blob. An object's ID, or oid, is the SHA-256 of its content.

// lfsPrefix and an object's oid make the name of its blob.
const lfsPrefix = "lfs-"

func isLFSBlob(name string) bool { return strings.HasPrefix(name, lfsPrefix) }

func (s Store) lfsBlobPath(oid string) string { return s.blobPath(lfsPrefix + oid) }

// gitPacks returns those of r's blobs that are packs of git's.
func (r Repo) gitPacks() []string { return slices.DeleteFunc(slices.Clone(r.Packs), isLFSBlob) }

func (r Repo) hasLFSObjects() bool { return slices.ContainsFunc(r.Packs, isLFSBlob) }

// lfsObjects returns the oids of the objects that r has saved, sorted.
func (r Repo) lfsObjects() []string {
	var oids []string
	for _, blob := range r.Packs {
		if oid, isObject := strings.CutPrefix(blob, lfsPrefix); isObject {
			oids = append(oids, oid)
		}
	}
	return oids
}

// hasSameLFS reports whether c has saved LFS objects, and the very ones that other has.
func (c *Checkpoint) hasSameLFS(other *Checkpoint) bool {
	if !slices.ContainsFunc(c.Repos, Repo.hasLFSObjects) {
		return false
	}
	return slices.EqualFunc(c.Repos, other.Repos, func(a, b Repo) bool {
		return slices.Equal(a.lfsObjects(), b.lfsObjects())
	})
}

// lfsTop returns the writable folder through which a box reaches a repository's objects. It returns "" if they are
// stored out of a box's reach.
func (s Store) lfsTop(repo Repo) string {
	for _, top := range []string{s.Root, repo.Layout.Common} {
		if hostfs.Within(repo.LFS, top) {
			return top
		}
	}
	return ""
}

// saveLFS saves every object that a box could destroy, and adds their blobs to repo.
func (b *blobs) saveLFS(ctx context.Context, facts gitfacts.Facts, repo *Repo) error {
	repo.LFS = hostfs.Tree{}.Canonical(facts.LFSObjects())
	repo.LFSListed = true
	if b.store.lfsTop(*repo) == "" {
		return nil
	}

	saved, err := b.saveLFSFolder(ctx, repo.LFS)
	if err != nil {
		return fmt.Errorf("cannot save the content of Git LFS, which the remote may lack: %w", err)
	}
	for _, oid := range saved {
		repo.Packs = append(repo.Packs, lfsPrefix+oid)
	}
	return nil
}

// saveLFSFolder gives the store the objects in dir, and returns their oids, sorted. It leaves out an object that is
// damaged, or is deleted meanwhile.
func (b *blobs) saveLFSFolder(ctx context.Context, dir string) ([]string, error) {
	oids, err := listLFS(dir)
	if err != nil {
		return nil, err
	}

	var toCopy []string
	var bytesLeft uint64
	for _, oid := range oids {
		path := gitfacts.LFSPath(dir, oid)
		if b.store.hasLFS(oid, path) {
			continue
		}
		b.unsynced = true
		if b.store.linkLFSFromOtherTree(oid, path) {
			continue
		}
		toCopy = append(toCopy, path)
		bytesLeft += hostfs.StampOf(path).Size
	}

	unsaved := map[string]bool{}
	for _, path := range toCopy {
		if err := ctx.Err(); err != nil {
			return nil, err
		}

		size := hostfs.StampOf(path).Size
		err := b.store.copyLFS(path, bytesLeft)
		bytesLeft -= min(size, bytesLeft)
		if errors.Is(err, errNotItsName) || errors.Is(err, fs.ErrNotExist) {
			unsaved[filepath.Base(path)] = true
			continue
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(oids, func(oid string) bool { return unsaved[oid] }), nil
}

// listLFS returns, sorted, the oids of the regular files in dir that lie where Git LFS would put such an object.
func listLFS(dir string) ([]string, error) {
	var oids []string
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}

		name := entry.Name()
		if entry.Type().IsRegular() && gitfacts.IsLFSObject(name) && path == gitfacts.LFSPath(dir, name) {
			oids = append(oids, name)
		}
		return nil
	})
	return oids, err
}

// hasLFS reports whether the store has a whole copy of the object at path.
func (s Store) hasLFS(oid, path string) bool {
	blob := hostfs.StampOf(s.lfsBlobPath(oid))
	if !exists(blob) {
		return false
	}
	if blob.Size == hostfs.StampOf(path).Size {
		return true
	}

	// Either a power cut has left the blob short, or the object is the one that is damaged.
	return hasSHA256(s.lfsBlobPath(oid), oid)
}

// linkLFSFromOtherTree shares the copy of an object that the store of another work tree of the project has. It reports
// whether it could.
func (s Store) linkLFSFromOtherTree(oid, path string) bool {
	stores := filepath.Dir(s.Dir)
	for _, entry := range (hostfs.Tree{}).List(stores) {
		other := Store{Dir: filepath.Join(stores, entry.Name())}
		if !other.hasLFS(oid, path) {
			continue
		}
		if err := os.MkdirAll(s.blobDir(), 0o700); err != nil {
			continue
		}
		if err := os.Link(other.lfsBlobPath(oid), s.lfsBlobPath(oid)); err == nil {
			return true
		}
	}
	return false
}

var errNotItsName = errors.New("its content is not what its name says")

// copyLFS stores the object at path as a reflink or a copy. A hard link would not do, since a box can write the object
// in place. bytesLeft is the size of this object and of all that are still to be copied after it.
func (s Store) copyLFS(path string, bytesLeft uint64) error {
	source, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()

	oid := filepath.Base(path)
	size := int64(hostfs.StampOf(path).Size)

	return store.Place(s.blobDir(), func(file *os.File) (string, error) {
		if !reflink(file, source) {
			if err := s.checkRoom(file, bytesLeft); err != nil {
				return "", err
			}
			if _, err := io.Copy(file, io.LimitReader(source, size)); err != nil {
				return "", err
			}
		}

		if !hasSHA256(file.Name(), oid) {
			return "", errNotItsName
		}
		return s.lfsBlobPath(oid), nil
	})
}

// checkRoom refuses to take over half of the free space on the file system of a file in the store.
func (s Store) checkRoom(file *os.File, needed uint64) error {
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &disk); err != nil {
		return nil //nolint:nilerr // If there is no room, the copy itself fails.
	}

	free := disk.Bavail * uint64(disk.Bsize)
	if needed <= free/2 {
		return nil
	}
	return fmt.Errorf(
		"a copy needs %s, over half of the room left in %s; `git lfs prune --verify-remote` drops old versions",
		text.Size(int64(needed)), s.Dir)
}

// damagedLFS returns the objects that repo has saved, and that have been removed or overwritten since a time.
func (s Store) damagedLFS(repo Repo, since time.Time) []string {
	var damaged []string
	for _, oid := range repo.lfsObjects() {
		if s.isLFSDamaged(gitfacts.LFSPath(repo.LFS, oid), oid, since) {
			damaged = append(damaged, oid)
		}
	}
	return damaged
}

func (s Store) isLFSDamaged(path, oid string, since time.Time) bool {
	stamp := hostfs.StampOf(path)
	if exists(stamp) && stamp.Size != hostfs.StampOf(s.lfsBlobPath(oid)).Size {
		return true
	}

	// If the object is gone, the nearest folder that is left tells since when.
	dir := path
	for !exists(stamp) && dir != "/" {
		dir = filepath.Dir(dir)
		stamp = hostfs.StampOf(dir)
	}
	if stamp.Before(since) {
		return false
	}
	return !hasSHA256(path, oid)
}

// RepairLFS gives c's repositories back the objects that they have lost, and returns how many it has put back.
func (s Store) RepairLFS(c *Checkpoint) (int, error) {
	count := 0
	for _, repo := range c.Repos {
		// The repository of a linked work tree may be gone as a whole, so the writing starts above it.
		top := s.lfsTop(repo)
		if top != s.Root {
			top = filepath.Dir(top)
		}

		// An earlier run may have done the damage. With the zero time, every object is read.
		for _, oid := range s.damagedLFS(repo, time.Time{}) {
			if err := s.putLFS(repo, top, oid); err != nil {
				return count, fmt.Errorf("cannot restore the content of Git LFS: %w", err)
			}
			count++
		}
	}
	return count, nil
}

// ImportLFS gives repo the objects in dir that it lacks. A box has written dir, so each has to be a file that no link
// leads to, and what its name says.
func (s Store) ImportLFS(repo Repo, dir string) error {
	var disk hostfs.Tree
	for _, path := range disk.Glob(dir, "*/*/*") {
		oid := filepath.Base(path)
		if !gitfacts.IsLFSObject(oid) || disk.Canonical(path) != path {
			continue
		}
		if disk.Exists(gitfacts.LFSPath(repo.LFS, oid)) || !hasSHA256(path, oid) {
			continue
		}

		if err := s.copyLFS(path, hostfs.StampOf(path).Size); err != nil {
			return err
		}
		if err := s.putLFS(repo, s.lfsTop(repo), oid); err != nil {
			return err
		}
	}
	return nil
}

// putLFS writes an object from the store into a repository. It follows no link out of top.
func (s Store) putLFS(repo Repo, top, oid string) error {
	return store.Under(top, gitfacts.LFSPath(repo.LFS, oid), func(root *os.Root, path string) error {
		return s.putBlob(root, path, 0o644, lfsPrefix+oid)
	})
}

// backedByLFS finds the pointers among nodes whose object no box can destroy. It maps the hash of each to the blob that
// has the object, or to "" if Git LFS keeps the object out of a box's reach.
func (s Store) backedByLFS(ctx context.Context, repo Repo, nodes []Node) (map[string]string, error) {
	var hashes []string
	for _, node := range nodes {
		hashes = append(hashes, node.Hash)
	}
	oids, err := s.Git.Repo(repo.Layout).LFSPointers(ctx, hashes)
	if err != nil {
		return nil, err
	}

	saved := repo.lfsObjects()
	isOutOfReach := s.lfsTop(repo) == ""

	backed := map[string]string{}
	for hash, oid := range oids {
		if _, isSaved := slices.BinarySearch(saved, oid); isSaved {
			backed[hash] = lfsPrefix + oid
		} else if isOutOfReach && (hostfs.Tree{}).Exists(gitfacts.LFSPath(repo.LFS, oid)) {
			backed[hash] = ""
		}
	}
	return backed, nil
}
