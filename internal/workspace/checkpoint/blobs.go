package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // These are git's names for content.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
)

// blobs names content as git does, so that a file compares equal whether git or a checkpoint holds it.
type blobs struct {
	store  Store
	format string
	dry    bool // hash, but store nothing
	added  bool
}

func (s Store) blobPath(name string) string { return filepath.Join(s.Dir, "blobs", name) }

func (b *blobs) hasher(size int64) hash.Hash {
	h := sha1.New()
	if b.format == "sha256" {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

func (b *blobs) addBytes(data []byte) (string, error) {
	return b.add(bytes.NewReader(data), int64(len(data)))
}

var errChanging = errors.New("it is being written")

// add hashes content, and copies it only if the store lacks it.
func (b *blobs) add(content io.ReaderAt, size int64) (string, error) {
	name, err := b.copy(io.Discard, content, size)
	if info, statErr := os.Stat(b.store.blobPath(name)); err != nil || b.dry || statErr == nil && info.Size() == size {
		return name, err
	}
	b.added = true
	err = store.Place(b.store.blobPath(""), func(file *os.File) (string, error) {
		// Hashed again, so that the name is right even if the file has changed since.
		name, err = b.copy(file, content, size)
		return b.store.blobPath(name), err
	})
	return name, err
}

func (b *blobs) copy(to io.Writer, content io.ReaderAt, size int64) (string, error) {
	h := b.hasher(size)
	copied, err := io.Copy(io.MultiWriter(to, h), io.NewSectionReader(content, 0, size))
	if err == nil && copied != size {
		err = errChanging
	}
	return hex.EncodeToString(h.Sum(nil)), err
}

// addStream stores what write produces.
func (b *blobs) addStream(write func(io.Writer) error) (name string, err error) {
	b.added = true
	err = store.Place(b.store.blobPath(""), func(file *os.File) (string, error) {
		h := sha256.New()
		// It keeps the disk's error, of which the writer may only see a broken pipe.
		to := bufio.NewWriter(io.MultiWriter(file, h))
		err := write(struct{ io.Writer }{to})
		err = cmp.Or(to.Flush(), err)
		name = "pack-" + hex.EncodeToString(h.Sum(nil))
		return b.store.blobPath(name), err
	})
	return name, err
}

// sync waits for the disk once, which is far quicker than once for each blob.
func (b *blobs) sync() error {
	dir, err := os.Open(b.store.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// Content writes a file of a checkpoint that is stored.
func (s Store) Content(ctx context.Context, to io.Writer, c *Checkpoint, node Node) error {
	if node.InGit {
		return s.Git.Repo(c.owner(s.Root, node.Path).Layout).Show(ctx, to, node.Hash)
	}
	file, err := os.Open(s.blobPath(node.Hash))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
