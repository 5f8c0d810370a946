package bubblewrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
)

const (
	// maxCopySize is how many bytes of the host's files a copy of /etc may have.
	maxCopySize = 16 << 20
	// minSourceAge is how long a source has to have been unchanged. A file that has only just changed could change
	// again within one tick of the clock, and so keep its stamp.
	minSourceAge = time.Second
)

// copier makes one copy of /etc.
type copier struct {
	root  string
	start time.Time

	// sources is the content of the copy's list so far.
	sources []byte
	// size is how many bytes have been copied so far.
	size int
}

// fill makes the copy. It writes the list last, and after a sync, so that a copy which has its list is whole.
func (c *copier) fill(mounts []plan.Mount) error {
	for _, m := range mounts {
		if err := c.add(m); err != nil {
			return err
		}
	}
	c.listOwnFiles()

	folder, err := os.Open(c.root)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := unix.Syncfs(int(folder.Fd())); err != nil {
		return err
	}
	return store.Write(filepath.Join(c.root, sourcesFile), c.sources, 0o600)
}

func (c *copier) add(m plan.Mount) error {
	to := filepath.Join(c.root, m.Path)
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}

	switch {
	case m.Kind == plan.Link:
		return os.Symlink(m.Source, to)
	case m.Source == "":
		return os.WriteFile(to, m.Data, 0o644)
	}
	return c.copyTree(m.Source, to, m.Data)
}

// copyTree copies a folder, or a file with suffix added at its end. It leaves out what the user cannot read.
func (c *copier) copyTree(from, to string, suffix []byte) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) {
			return nil
		}
		if err != nil {
			return err
		}
		return c.copyEntry(path, to+path[len(from):], entry, suffix)
	})
}

func (c *copier) copyEntry(from, to string, entry fs.DirEntry, suffix []byte) error {
	// A link need not be listed: it can change only by being replaced, which changes its folder's stamp.
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}

	stamp := hostfs.StampOf(from)
	if !stamp.Before(c.start.Add(-minSourceAge)) {
		return fmt.Errorf("%s has only just changed", from)
	}
	c.list(from, stamp)

	if entry.IsDir() {
		return os.Mkdir(to, 0o755)
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}

	data, err := store.Read(os.OpenFile, from, int64(maxCopySize-c.size))
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	c.size += len(data)

	// The user could read the original, perhaps through its group, and so has to be able to read the copy as its owner.
	return os.WriteFile(to, append(data, suffix...), info.Mode().Perm()|0o400)
}

// listOwnFiles lists the copy's own files as sources too, so that the copy is made again if one is damaged or gone.
func (c *copier) listOwnFiles() {
	// If there is no such folder, the list stays empty, and the copy never counts as fresh.
	_ = filepath.WalkDir(c.root+etc, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type() != fs.ModeSymlink {
			c.list(path, hostfs.StampOf(path))
		}
		return nil
	})
}

func (c *copier) list(path string, stamp hostfs.Stamp) {
	c.sources = fmt.Appendf(c.sources, "%d %s\x00", stamp.Sum(), path)
}
