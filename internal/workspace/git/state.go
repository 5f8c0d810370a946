package git

import (
	"io/fs"
)

// File is a small file in a git folder, or a link if Mode says so.
type File struct {
	Data []byte
	Mode fs.FileMode
}
