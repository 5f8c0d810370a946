package guard

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

const (
	// maxCopy is the size of the largest file whose content the guard keeps.
	maxCopy = 4 << 20
	// absent is the mode of a copy of nothing. No real file has both of these bits.
	absent = fs.ModeIrregular | fs.ModeDir
	// ownerExecutes is the one permission that decides whether a file runs, and the only one that git records.
	ownerExecutes = 0o100
)

// Copy is what was at a path at some moment. It is stored, and whatRuns prints it into keys that are stored too, so its
// fields keep their names and their order.
type Copy struct {
	Mode fs.FileMode
	// Data is a file's content or a link's target.
	Data []byte
	// Opaque is set in the place of Data for a file that is too large, and for whatever cannot be read or listed.
	Opaque hostfs.Stamp
}

// nothing is the copy of a path at which there is no file.
var nothing = Copy{Mode: absent}

// read copies what is at path. It does not follow a link there.
func read(path string) Copy {
	info, err := os.Lstat(path)
	if err != nil {
		return nothing
	}
	mode := info.Mode() & (fs.ModeType | fs.ModePerm)

	if info.IsDir() {
		if err := unix.Access(path, unix.R_OK|unix.X_OK); err != nil {
			return Copy{Mode: mode, Opaque: hostfs.StampOf(path)}
		}
		return Copy{Mode: mode}
	}
	if mode.Type() == fs.ModeSymlink {
		target, _ := os.Readlink(path) // A link that has just been replaced gets no target, and so equals no other.
		return Copy{Mode: mode, Data: []byte(target)}
	}

	data, err := store.Read(os.OpenFile, path, maxCopy)
	if err != nil {
		return Copy{Mode: mode, Data: data, Opaque: hostfs.StampOf(path)}
	}
	return Copy{Mode: mode, Data: data}
}

// readWithoutLinks copies a file of a work tree. The file counts as absent if a link or a .. is on the way to it.
func readWithoutLinks(root, name string) Copy {
	if !filepath.IsLocal(name) {
		return nothing
	}
	path := filepath.Join(root, name)
	if resolveFolder(path) != path {
		return nothing
	}
	return read(path)
}

func (c Copy) isAbsent() bool { return c.Mode == absent }

func (c Copy) isOpaque() bool { return c.Opaque != hostfs.Stamp{} }

func (c Copy) isLink() bool { return c.Mode.Type() == fs.ModeSymlink }

// isDir reports whether c is of a folder that can be listed.
func (c Copy) isDir() bool { return c.Mode.Type() == fs.ModeDir && !c.isOpaque() }

// isText reports whether c is of a regular file whose content is known.
func (c Copy) isText() bool { return c.Mode.IsRegular() && !c.isOpaque() }

// equal reports whether two copies have the same type and content, and agree on whether the file can be executed.
func (c Copy) equal(other Copy) bool {
	const significant = fs.ModeType | ownerExecutes
	if c.Mode&significant != other.Mode&significant {
		return false
	}
	return c.Opaque == other.Opaque && bytes.Equal(c.Data, other.Data)
}

// write puts the copy at path, which lies under top. It does nothing unless the copy has a file's content or a link's
// target.
func (c Copy) write(top, path string) error {
	if !c.isText() && !c.isLink() {
		return nil
	}
	return store.Put(top, path, c.Mode, bytes.NewReader(c.Data))
}
