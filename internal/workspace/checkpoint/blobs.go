package checkpoint

import (
	"bufio"
	"bytes"
	"crypto/sha1" //nolint:gosec // These are git's names for content.
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// blobs adds content to a store. It names a file's content as git does, so that two files compare equal whether git or
// a checkpoint has their content.
type blobs struct {
	store Store

	// format is the hash function, as in Checkpoint.Format.
	format string

	// hashOnly makes it work out names, and store nothing.
	hashOnly bool

	// unsynced is set once there is a blob that may not have reached the disk.
	unsynced bool

	// addedBytes is the size of the files that were new to the store.
	addedBytes int64
}

// errChanging reports a file that got shorter while it was read.
var errChanging = errors.New("it is being written")

// newBlobHash starts git's hash of a blob of some size.
func newBlobHash(format string, size int64) hash.Hash {
	h := sha1.New()
	if format == "sha256" {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// hashBytes returns git's name for data.
func hashBytes(format string, data []byte) string {
	h := newBlobHash(format, int64(len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// copyAndHash copies the first size bytes of content, and returns git's name for them.
func (b *blobs) copyAndHash(to io.Writer, content io.ReaderAt, size int64) (string, error) {
	h := newBlobHash(b.format, size)

	// From a LimitReader, io.Copy takes a buffer that is no larger than the content. Most files are small.
	from := io.LimitReader(io.NewSectionReader(content, 0, size), size)
	copied, err := io.Copy(io.MultiWriter(to, h), from)
	if err != nil {
		return "", err
	}
	if copied != size {
		return "", errChanging
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

func (b *blobs) addBytes(data []byte) (string, error) {
	return b.add(bytes.NewReader(data), int64(len(data)), "")
}

// add returns the name of content, and stores a copy. It makes none if the store has one, or if the name is inGit.
func (b *blobs) add(content io.ReaderAt, size int64, inGit string) (string, error) {
	name, err := b.copyAndHash(io.Discard, content, size)
	if err != nil {
		return "", err
	}
	if b.hashOnly || name == inGit {
		return name, nil
	}

	// A blob of another size was cut short, as by a power cut, and is replaced.
	info, err := os.Stat(b.store.blobPath(name))
	if err == nil && info.Size() == size {
		return name, nil
	}

	b.unsynced = true
	b.addedBytes += size
	err = store.Place(b.store.blobDir(), func(file *os.File) (string, error) {
		// The copy is hashed again, so that its name is right even if the content has changed meanwhile.
		name, err = b.fill(file, content, size)
		return b.store.blobPath(name), err
	})
	return name, err
}

// fill gives a new file content, as a reflink where that is possible, and returns the name of what it now contains.
func (b *blobs) fill(file *os.File, content io.ReaderAt, size int64) (string, error) {
	source, isFile := content.(*os.File)
	if !isFile || !reflink(file, source) {
		return b.copyAndHash(file, content, size)
	}

	if err := file.Truncate(size); err != nil {
		return "", err
	}
	return b.copyAndHash(io.Discard, file, size)
}

// reflink makes a file share the blocks of another, and reports whether the file system could do so.
func reflink(to, from *os.File) bool {
	return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil
}

// addFile is add for the file or link name in dir, which info describes.
func (b *blobs) addFile(dir *os.Root, name string, info fs.FileInfo, inGit string) (string, error) {
	if isLink(info.Mode()) {
		target, err := dir.Readlink(name)
		if err != nil {
			return "", err
		}
		return b.add(strings.NewReader(target), int64(len(target)), inGit)
	}

	// No link is followed. A box may just have replaced the file with a link to one that is withheld from it, and an
	// undo would then bring that content back under this name.
	file, err := hostfs.OpenIn(dir, name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	blob, err := b.add(file, info.Size(), inGit)
	if !errors.Is(err, errChanging) {
		return blob, err
	}

	// The file has shrunk. It gets one more try, with its new size.
	now, err := file.Stat()
	if err != nil {
		return "", errChanging
	}
	return b.add(file, now.Size(), inGit)
}

// addSingleFile is addFile outside a scan, which would keep to the limit on size itself.
func (b *blobs) addSingleFile(dir *os.Root, name string, info fs.FileInfo) (string, error) {
	if info.Size() > maxNewBytes {
		return "", errTooMuch
	}
	return b.addFile(dir, name, info, "")
}

// addUnread saves a file that no scan has read, under its made-up hash, because a job is about to replace it.
func (b *blobs) addUnread(node Node) error {
	return store.Under(b.store.Root, node.Path, func(root *os.Root, path string) error {
		source, err := hostfs.OpenIn(root, path)
		if err != nil {
			return err
		}
		defer source.Close()

		return b.linkOrCopy(source, b.store.blobPath(node.Hash))
	})
}

// linkOrCopy gives a file that is about to be replaced a name in the store, which takes neither time nor room. One that
// has other names is copied, since it could still be written through those.
func (b *blobs) linkOrCopy(source *os.File, blob string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(source.Fd()), &stat); err != nil {
		return err
	}
	if err := os.MkdirAll(b.store.blobDir(), 0o700); err != nil {
		return err
	}
	b.addedBytes += stat.Size

	if stat.Nlink == 1 {
		opened := fmt.Sprint("/proc/self/fd/", source.Fd())
		if err := unix.Linkat(unix.AT_FDCWD, opened, unix.AT_FDCWD, blob, unix.AT_SYMLINK_FOLLOW); err == nil {
			return nil
		}
	}

	return store.Place(b.store.blobDir(), func(file *os.File) (string, error) {
		_, err := io.Copy(file, source)
		return blob, err
	})
}

// packPrefix and the SHA-256 of a pack of git's make the name of its blob.
const packPrefix = "pack-"

// addPack stores what write produces, and returns the name of its blob.
func (b *blobs) addPack(write func(io.Writer) error) (string, error) {
	b.unsynced = true

	var name string
	err := store.Place(b.store.blobDir(), func(file *os.File) (string, error) {
		h := sha256.New()

		// If the disk fails, git only sees a broken pipe. A bufio.Writer remembers the disk's own error for Flush. The
		// struct hides its ReadFrom, which would pass the data on without doing so.
		buffered := bufio.NewWriter(io.MultiWriter(file, h))
		writeErr := write(struct{ io.Writer }{buffered})
		if err := buffered.Flush(); err != nil {
			return "", err
		}
		if writeErr != nil {
			return "", writeErr
		}

		name = packPrefix + hex.EncodeToString(h.Sum(nil))
		return b.store.blobPath(name), nil
	})
	return name, err
}

// hasWhole reads the blob of a node, and reports whether it is what its name says.
func (b *blobs) hasWhole(node Node) bool {
	file, err := os.Open(b.store.blobPath(node.Hash))
	if err != nil {
		return false
	}
	defer file.Close()

	if node.isUnread() {
		return true // Its name is made up, so there is nothing to check the content against.
	}

	size := int64(hostfs.StampOf(file.Name()).Size)
	name, err := b.copyAndHash(io.Discard, file, size)
	return err == nil && name == node.Hash
}

// sync waits for the store's whole file system once, which is far quicker than waiting for each blob.
func (b *blobs) sync() error {
	dir, err := os.Open(b.store.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()

	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// hasSHA256 reports whether path is a regular file whose content has a sum, which is given in hex.
func hasSHA256(path, sum string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}

	h := sha256.New()
	if _, err := io.Copy(h, file); err != nil {
		return false
	}
	return hex.EncodeToString(h.Sum(nil)) == sum
}

func isLink(mode fs.FileMode) bool { return mode.Type() == fs.ModeSymlink }
