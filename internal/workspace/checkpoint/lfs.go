package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// Nothing in a repository says which Git LFS objects the remote has: a push with
// --no-verify sends only the pointers. So a checkpoint holds them all, each as one blob.

// lfsPrefix and an object's name make the name of its blob.
const lfsPrefix = "lfs-"

func isLFS(blob string) bool { return strings.HasPrefix(blob, lfsPrefix) }

func (r Repo) gitPacks() []string { return slices.DeleteFunc(slices.Clone(r.Packs), isLFS) }

// lfsObjects returns the names of the objects that r holds, sorted.
func (r Repo) lfsObjects() (oids []string) {
	for _, blob := range r.Packs {
		if oid, ok := strings.CutPrefix(blob, lfsPrefix); ok {
			oids = append(oids, oid)
		}
	}
	return oids
}

// lfsTop returns the folder through which a box reaches r's objects, or "" if they are stored elsewhere.
func (s Store) lfsTop(r Repo) string {
	for _, top := range []string{s.Root, r.Layout.Common} {
		if hostfs.Within(r.LFS, top) {
			return top
		}
	}
	return ""
}

// saveLFS adds to repo every object that a box could destroy.
func (b *blobs) saveLFS(ctx context.Context, f gitfacts.Facts, repo *Repo) error {
	repo.LFS, repo.LFSListed = hostfs.Tree{}.Canonical(f.LFSObjects()), true
	if b.store.lfsTop(*repo) == "" {
		return nil
	}
	var oids, lacking []string
	var size uint64
	err := filepath.WalkDir(repo.LFS, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !entry.Type().IsRegular() || !gitfacts.IsLFSObject(entry.Name()) || path != gitfacts.LFSPath(repo.LFS, entry.Name()) {
			return err
		}
		if oids = append(oids, entry.Name()); !b.hasLFS(entry.Name(), path) {
			lacking, size = append(lacking, path), size+hostfs.StampOf(path).Size
		}
		return nil
	})
	skipped := map[string]bool{}
	for _, path := range lacking {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			break
		}
		if err = b.copyLFS(path, &size); errors.Is(err, errNotItsName) || errors.Is(err, fs.ErrNotExist) {
			skipped[filepath.Base(path)], err = true, nil
		}
	}
	if err != nil {
		return fmt.Errorf("cannot save the content of Git LFS, which the remote may lack: %w", err)
	}
	for _, oid := range oids {
		if !skipped[oid] {
			repo.Packs = append(repo.Packs, lfsPrefix+oid)
		}
	}
	return nil
}

// hasLFS reports whether the store holds the object at path, if need be by sharing the copy of another work tree's store.
func (b *blobs) hasLFS(oid, path string) bool {
	blob := b.store.blobPath(lfsPrefix + oid)
	// A power cut can leave a blob short. If it is the object that is damaged, copying finds that out.
	whole := func(blob string) bool {
		stamp := hostfs.StampOf(blob)
		return stamp != hostfs.Stamp{} && (stamp.Size == hostfs.StampOf(path).Size || hasHash(blob, oid))
	}
	if whole(blob) {
		return true
	}
	b.added = true
	stores := filepath.Dir(b.store.Dir)
	return slices.ContainsFunc(hostfs.Tree{}.List(stores), func(entry fs.DirEntry) bool {
		other := Store{Dir: filepath.Join(stores, entry.Name())}.blobPath(lfsPrefix + oid)
		return whole(other) && os.MkdirAll(filepath.Dir(blob), 0o700) == nil && os.Link(other, blob) == nil
	})
}

var errNotItsName = errors.New("its content is not what its name says")

// copyLFS makes a reflink or a copy. A hard link would not do, since a box can write the object in place.
// It takes the object's size off left, the bytes that are yet to be saved.
func (b *blobs) copyLFS(path string, left *uint64) error {
	source, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	oid := filepath.Base(path)
	return store.Place(b.store.blobPath(""), func(file *os.File) (string, error) {
		size := hostfs.StampOf(path).Size
		if unix.IoctlFileClone(int(file.Fd()), int(source.Fd())) != nil {
			var disk unix.Statfs_t
			if unix.Fstatfs(int(file.Fd()), &disk) == nil && *left > disk.Bavail*uint64(disk.Bsize)/2 {
				return "", fmt.Errorf("a copy needs %s, over half of the room left in %s; `git lfs prune --verify-remote` drops old versions",
					text.Size(int64(*left)), b.store.Dir)
			}
			if _, err := io.Copy(file, io.LimitReader(source, int64(size))); err != nil {
				return "", err
			}
		}
		if *left -= min(size, *left); !hasHash(file.Name(), oid) {
			return "", errNotItsName
		}
		return b.store.blobPath(lfsPrefix + oid), nil
	})
}

func hasHash(path, oid string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	h := sha256.New()
	_, err = io.Copy(h, file)
	return err == nil && hex.EncodeToString(h.Sum(nil)) == oid
}

// damagedLFS returns the objects of repo that have been removed or overwritten since a time.
func (s Store) damagedLFS(repo Repo, since time.Time) []string {
	return slices.DeleteFunc(repo.lfsObjects(), func(oid string) bool {
		path := gitfacts.LFSPath(repo.LFS, oid)
		nearest := hostfs.StampOf(path)
		if nearest != (hostfs.Stamp{}) && nearest.Size != hostfs.StampOf(s.blobPath(lfsPrefix+oid)).Size {
			return false
		}
		for dir := path; nearest == (hostfs.Stamp{}) && dir != "/"; nearest = hostfs.StampOf(dir) {
			dir = filepath.Dir(dir)
		}
		return nearest.Before(since) || hasHash(path, oid)
	})
}

// RepairLFS gives c's repositories back the Git LFS objects that they have lost, and counts those.
func (s Store) RepairLFS(c *Checkpoint) (count int, err error) {
	for _, repo := range c.Repos {
		top := s.lfsTop(repo)
		if top != s.Root { // A linked work tree's repository may be gone as a whole.
			top = filepath.Dir(top)
		}
		// An earlier run may have done the damage, so every object is read.
		for _, oid := range s.damagedLFS(repo, time.Time{}) {
			if err := s.putLFS(repo, top, oid); err != nil {
				return count, fmt.Errorf("cannot restore the content of Git LFS: %w", err)
			}
			count++
		}
	}
	return count, nil
}

// ImportLFS gives repo the objects in dir that it lacks, as far as they are what their names say.
func (s Store) ImportLFS(repo Repo, dir string) error {
	b := &blobs{store: s}
	for _, path := range (hostfs.Tree{}).Glob(dir, "*/*/*") {
		oid, size := filepath.Base(path), hostfs.StampOf(path).Size
		if !gitfacts.IsLFSObject(oid) || (hostfs.Tree{}).Canonical(path) != path || (hostfs.Tree{}).Exists(gitfacts.LFSPath(repo.LFS, oid)) || !hasHash(path, oid) {
			continue
		}
		if err := b.copyLFS(path, &size); err != nil {
			return err
		}
		if err := s.putLFS(repo, s.lfsTop(repo), oid); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) putLFS(repo Repo, top, oid string) error {
	return store.Under(top, gitfacts.LFSPath(repo.LFS, oid), func(root *os.Root, path string) error {
		return s.put(root, Node{Path: path, Mode: 0o644, Hash: lfsPrefix + oid})
	})
}

// sameLFS reports whether c holds LFS objects, and the very ones that other does.
func (c *Checkpoint) sameLFS(other *Checkpoint) bool {
	return slices.ContainsFunc(c.Repos, func(r Repo) bool { return slices.ContainsFunc(r.Packs, isLFS) }) &&
		slices.EqualFunc(c.Repos, other.Repos, func(a, b Repo) bool { return slices.Equal(a.lfsObjects(), b.lfsObjects()) })
}

// backedByLFS maps each pointer of nodes whose object outlasts a box to its blob, or to "" if it is stored out of reach.
func (s Store) backedByLFS(ctx context.Context, repo Repo, nodes []Node) (map[string]string, error) {
	var hashes []string
	for _, node := range nodes {
		hashes = append(hashes, node.Hash)
	}
	oids, err := s.Git.Repo(repo.Layout).LFSPointers(ctx, hashes)
	held := repo.lfsObjects()
	backed := map[string]string{}
	for hash, oid := range oids {
		if _, ok := slices.BinarySearch(held, oid); ok {
			backed[hash] = lfsPrefix + oid
		} else if s.lfsTop(repo) == "" && (hostfs.Tree{}).Exists(gitfacts.LFSPath(repo.LFS, oid)) {
			backed[hash] = ""
		}
	}
	return backed, err
}
