package draft

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// This file copies a project's files into a draft's layer. A box may be writing the project meanwhile, and the draft's
// box will read the copy. cp cannot be used: it would follow a link that takes a folder's place while it works, and
// copy whatever that leads to.

// copier keeps modes, times, hard links and holes, and shares blocks where the file system can.
type copier struct {
	// firstCopies has the path of the copy of each file that has several names.
	firstCopies map[fileID]string
}

// fileID tells one file from all others, whatever its names.
type fileID struct {
	device uint64
	inode  uint64
}

// copyTree copies all of tree into the folder layer.
func copyTree(ctx context.Context, tree, layer string) error {
	return copyPaths(ctx, tree, layer, []string{"."})
}

// copyPaths copies relative paths of tree, and the folders above them, to the same paths in the folder layer.
func copyPaths(ctx context.Context, tree, layer string, paths []string) error {
	root, err := hostfs.OpenRoot(tree)
	if err != nil {
		return fmt.Errorf("cannot copy the project: %w", err)
	}
	defer root.Close()

	c := copier{firstCopies: map[fileID]string{}}
	for _, path := range paths {
		if err := makeParents(root, layer, filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot copy the project: %w", err)
		}
		if err := c.copyEntry(ctx, root, path, filepath.Join(layer, path)); err != nil {
			return fmt.Errorf("cannot copy the project: %w", err)
		}
	}
	return nil
}

// makeParents gives the layer the folders down to dir, with the modes that they have in the tree.
func makeParents(root *os.Root, layer, dir string) error {
	if dir == "." {
		return nil
	}
	if err := makeParents(root, layer, filepath.Dir(dir)); err != nil {
		return err
	}

	info, err := root.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is no longer a folder", dir)
	}

	to := filepath.Join(layer, dir)
	if err := makeFolder(to); err != nil {
		return err
	}
	return os.Chmod(to, info.Mode()|0o700)
}

// makeFolder accepts a folder that is there already, but no link to one.
func makeFolder(path string) error {
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		return nil
	}
	return os.Mkdir(path, 0o700)
}

// copyEntry copies the entry name of dir to the path to. One that has just been deleted is left out.
func (c copier) copyEntry(ctx context.Context, dir *os.Root, name, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}

	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	err = c.copyContent(ctx, dir, name, to, info)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return copyModeAndTime(to, info)
}

func copyModeAndTime(to string, info fs.FileInfo) error {
	// A link has no mode of its own, and Chmod would follow it.
	if info.Mode().Type() != fs.ModeSymlink {
		if err := os.Chmod(to, info.Mode()); err != nil {
			return err
		}
	}

	modified := unix.NsecToTimespec(info.ModTime().UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, to, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

// copyContent makes something at the path to that is like the entry which info describes.
func (c copier) copyContent(ctx context.Context, dir *os.Root, name, to string, info fs.FileInfo) error {
	stat, _ := info.Sys().(*syscall.Stat_t) // On Linux, Sys always returns this type.

	switch {
	case info.IsDir():
		return c.copyFolder(ctx, dir, name, to, info)
	case info.Mode().Type() == fs.ModeSymlink:
		return copyLink(dir, name, to)
	case info.Mode().IsRegular():
		return c.copyOrLinkFile(dir, name, to, stat)
	default:
		// A pipe or a socket has no content, so a new one will do.
		return os.NewSyscallError("mknod "+to, unix.Mknod(to, stat.Mode, int(stat.Rdev)))
	}
}

func (c copier) copyFolder(ctx context.Context, dir *os.Root, name, to string, info fs.FileInfo) error {
	inner, err := hostfs.OpenRootIn(dir, name, info)
	if err != nil {
		return fmt.Errorf("%s: %w", to, err)
	}
	defer inner.Close()

	names, err := namesIn(inner)
	if err != nil {
		return err
	}
	if err := makeFolder(to); err != nil {
		return err
	}

	for _, entry := range names {
		if err := c.copyEntry(ctx, inner, entry, filepath.Join(to, entry)); err != nil {
			return err
		}
	}
	return nil
}

func namesIn(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()

	return file.Readdirnames(-1)
}

func copyLink(dir *os.Root, name, to string) error {
	target, err := dir.Readlink(name)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// copyOrLinkFile copies a regular file, unless it has been copied under another name. Then it links to that copy.
func (c copier) copyOrLinkFile(dir *os.Root, name, to string, stat *syscall.Stat_t) error {
	if stat.Nlink <= 1 {
		return copyFile(dir, name, to)
	}

	id := fileID{device: stat.Dev, inode: stat.Ino}
	if first, isCopied := c.firstCopies[id]; isCopied {
		return os.Link(first, to)
	}
	if err := copyFile(dir, name, to); err != nil {
		return err
	}
	c.firstCopies[id] = to
	return nil
}

func copyFile(dir *os.Root, name, to string) error {
	source, err := hostfs.OpenIn(dir, name)
	if err != nil {
		return fmt.Errorf("%s: %w", to, err)
	}
	defer source.Close()

	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	copyErr := copyData(source, target)
	closeErr := target.Close()
	return errors.Join(copyErr, closeErr)
}

// copyData makes a reflink if it can. Otherwise it copies only the stretches of the file that are no holes, so that a
// disk image stays as small as it was.
func copyData(source, target *os.File) error {
	if err := unix.IoctlFileClone(int(target.Fd()), int(source.Fd())); err == nil {
		return nil
	}

	var end int64
	for {
		start, err := source.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break // The rest of the file is a hole, with no data to copy.
		}
		if err != nil {
			return err
		}
		end, err = source.Seek(start, unix.SEEK_HOLE)
		if err != nil {
			return err
		}
		if err := copyStretch(source, target, start, end); err != nil {
			return err
		}
	}

	// Setting the size adds the hole at the end, if there is one.
	info, err := source.Stat()
	if err != nil {
		return err
	}
	return target.Truncate(info.Size())
}

func copyStretch(source, target *os.File, start, end int64) error {
	if _, err := source.Seek(start, io.SeekStart); err != nil {
		return err
	}
	if _, err := target.Seek(start, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(target, io.LimitReader(source, end-start))
	return err
}
