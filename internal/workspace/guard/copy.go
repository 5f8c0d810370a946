package guard

import (
	"bytes"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
)

const (
	maxCopy = 4 << 20
	// absent is the mode of a Copy of nothing.
	absent = fs.ModeIrregular | fs.ModeDir
)

// Copy is a file's content, or a link's target.
type Copy struct {
	Mode fs.FileMode
	Data []byte
	// Opaque is set instead of Data for what is too large or cannot be read.
	Opaque identity
}

func read(path string) Copy {
	info, err := os.Lstat(path)
	if err != nil {
		return Copy{Mode: absent}
	}
	c := Copy{Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	switch {
	case info.IsDir():
	case c.isLink():
		target, _ := os.Readlink(path)
		c.Data = []byte(target)
	default:
		if c.Data, err = store.Read(os.OpenFile, path, maxCopy); err != nil {
			c.Opaque = identify(path)
		}
	}
	return c
}

func (c Copy) isLink() bool { return c.Mode.Type() == fs.ModeSymlink }

func (c Copy) isDir() bool { return c.Mode.Type() == fs.ModeDir }

// isText reports a regular file whose content is known.
func (c Copy) isText() bool { return c.Mode.IsRegular() && c.Opaque == identity{} }

func (c Copy) equal(other Copy) bool {
	return c.Mode.Type() == other.Mode.Type() && c.Mode&0o100 == other.Mode&0o100 && bytes.Equal(c.Data, other.Data) && c.Opaque == other.Opaque
}

// write puts the copy at path, which lies under top.
func (c Copy) write(top, path string) error {
	if !c.isText() && !c.isLink() {
		return nil
	}
	return store.Put(top, strings.TrimPrefix(path, top+"/"), c.Mode, bytes.NewReader(c.Data))
}

// inode tells one file from another that has its number.
type inode struct {
	Number uint64
	Born   int64
}

// identity changes whenever the file does.
type identity struct {
	Inode   inode
	Size    uint64
	Changed int64
}

func identify(path string) identity {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) != nil {
		return identity{}
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	return identity{inode{stat.Ino, nanos(stat.Btime)}, stat.Size, nanos(stat.Ctime)}
}
