package guard

import (
	"bytes"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

const (
	maxCopy       = 4 << 20
	ownerExecutes = 0o100
	// absent is the mode of a Copy of nothing.
	absent = fs.ModeIrregular | fs.ModeDir
)

// Copy is a file's content, or a link's target.
type Copy struct {
	Mode fs.FileMode
	Data []byte
	// Opaque is set instead of Data for what is too large or cannot be read or listed.
	Opaque hostfs.Stamp
}

func read(path string) Copy {
	info, err := os.Lstat(path)
	if err != nil {
		return Copy{Mode: absent}
	}
	c := Copy{Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	switch {
	case info.IsDir():
		if unix.Access(path, unix.R_OK|unix.X_OK) != nil {
			c.Opaque = hostfs.StampOf(path)
		}
	case c.isLink():
		target, _ := os.Readlink(path)
		c.Data = []byte(target)
	default:
		if c.Data, err = store.Read(os.OpenFile, path, maxCopy); err != nil {
			c.Opaque = hostfs.StampOf(path)
		}
	}
	return c
}

func (c Copy) isLink() bool { return c.Mode.Type() == fs.ModeSymlink }

// isDir reports a folder that can be listed.
func (c Copy) isDir() bool { return c.Mode.Type() == fs.ModeDir && c.Opaque == hostfs.Stamp{} }

// isText reports a regular file whose content is known.
func (c Copy) isText() bool { return c.Mode.IsRegular() && c.Opaque == hostfs.Stamp{} }

func (c Copy) equal(other Copy) bool {
	return c.Mode.Type() == other.Mode.Type() && c.Mode&0o100 == other.Mode&0o100 && bytes.Equal(c.Data, other.Data) &&
		c.Opaque == other.Opaque
}

// write puts the copy at path, which lies under top.
func (c Copy) write(top, path string) error {
	if !c.isText() && !c.isLink() {
		return nil
	}
	return store.Put(top, path, c.Mode, bytes.NewReader(c.Data))
}
