package checkpoint

import (
	"bufio"
	"bytes"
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

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// blobs names content as git does, so that a file compares equal whether git or a checkpoint holds it.
type blobs struct {
	store  Store
	format string
	dry    bool // hash, but store nothing
	added  bool
	bytes  int64 // of what was added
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
	return b.add(bytes.NewReader(data), int64(len(data)), "")
}

var errChanging = errors.New("it is being written")

// add hashes content, and copies it unless the store has it, or its hash is spared.
func (b *blobs) add(content io.ReaderAt, size int64, spared string) (string, error) {
	name, err := b.copy(io.Discard, content, size)
	if info, statErr := os.Stat(b.store.blobPath(name)); err != nil || b.dry || name == spared || statErr == nil && info.Size() == size {
		return name, err
	}
	b.added, b.bytes = true, b.bytes+size
	err = store.Place(b.store.blobPath(""), func(file *os.File) (string, error) {
		// Hashed again, so that the name is right even if the file has changed since.
		if source, ok := content.(*os.File); ok && unix.IoctlFileClone(int(file.Fd()), int(source.Fd())) == nil {
			if err = file.Truncate(size); err == nil {
				name, err = b.copy(io.Discard, file, size)
			}
		} else {
			name, err = b.copy(file, content, size)
		}
		return b.store.blobPath(name), err
	})
	return name, err
}

// has reads a blob, and reports whether it is whole.
func (b *blobs) has(name string) bool {
	file, err := os.Open(b.store.blobPath(name))
	if err != nil {
		return false
	}
	defer file.Close()
	if (Node{Hash: name}).Unsaved() {
		return true
	}
	found, _ := b.copy(io.Discard, file, int64(hostfs.StampOf(file.Name()).Size))
	return found == name
}

// adopt saves an unread file that is about to be replaced. If it has no other name, it only gets one in the store.
func (b *blobs) adopt(node Node) error {
	return store.Under(b.store.Root, node.Path, func(root *os.Root, path string) error {
		source, err := hostfs.OpenIn(root, path)
		if err != nil {
			return err
		}
		defer source.Close()
		var stat unix.Stat_t
		if err := unix.Fstat(int(source.Fd()), &stat); err != nil {
			return err
		}
		if err := os.MkdirAll(b.store.blobPath(""), 0o700); err != nil {
			return err
		}
		b.bytes += stat.Size
		blob := b.store.blobPath(node.Hash)
		if stat.Nlink == 1 && unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", source.Fd()), unix.AT_FDCWD, blob, unix.AT_SYMLINK_FOLLOW) == nil {
			return nil
		}
		return store.Place(b.store.blobPath(""), func(file *os.File) (string, error) {
			_, err := io.Copy(file, source)
			return blob, err
		})
	})
}

func (b *blobs) copy(to io.Writer, content io.ReaderAt, size int64) (string, error) {
	h := b.hasher(size)
	copied, err := io.Copy(io.MultiWriter(to, h), io.LimitReader(io.NewSectionReader(content, 0, size), size)) // The limit keeps its buffer small.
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
		writeErr := write(struct{ io.Writer }{to})
		if err := to.Flush(); err != nil {
			return "", err
		}
		if writeErr != nil {
			return "", writeErr
		}
		name = "pack-" + hex.EncodeToString(h.Sum(nil))
		return b.store.blobPath(name), nil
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

// Contents reads the files of stored checkpoints.
type Contents struct {
	store   Store
	open    func(gitdir.Layout) (*git.Reader, error)
	readers map[gitdir.Layout]*git.Reader
}

// Contents returns one, which has to be closed.
func (s Store) Contents(ctx context.Context) Contents {
	return Contents{s, func(l gitdir.Layout) (*git.Reader, error) { return s.Git.Repo(l).Reader(ctx) }, map[gitdir.Layout]*git.Reader{}}
}

// Close ends its gits.
func (all Contents) Close() {
	for _, reader := range all.readers {
		reader.Close()
	}
}

// Open is Write as a reader.
func (all Contents) Open(c *Checkpoint, node Node) io.ReadCloser {
	content, writer := io.Pipe()
	go func() { writer.CloseWithError(all.Write(writer, c, node)) }()
	return content
}

// Write writes one of c's files.
func (all Contents) Write(to io.Writer, c *Checkpoint, node Node) error {
	if node.InGit {
		layout := c.owner(all.store.Root, node.Path).Layout
		if all.readers[layout] == nil {
			reader, err := all.open(layout)
			if err != nil {
				return err
			}
			all.readers[layout] = reader
		}
		return all.readers[layout].Show(to, node.Hash)
	}
	file, err := os.Open(all.store.blobPath(node.Hash))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
