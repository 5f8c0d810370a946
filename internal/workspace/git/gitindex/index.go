package gitindex

import (
	"io/fs"
	"strings"
)

// Entry is a file in the index.
type Entry struct {
	Tag        byte // as `git ls-files -v` prints it
	Stage      byte
	Intent     bool // added with --intent-to-add
	Mode, Hash string
	Path       string
}

// Index is what git's index holds, without its cached file times.
type Index []Entry

const (
	ModeFile      = "100644"
	ModeProgram   = "100755"
	ModeSymlink   = "120000"
	ModeSubmodule = "160000"
)

func (e Entry) Skipped() bool { return e.Tag == 'S' || e.Tag == 's' }

// Assumed reports an entry that is marked assume-unchanged.
func (e Entry) Assumed() bool { return e.Tag == 'h' || e.Tag == 's' }

// Unwatched reports a file that is marked assume-unchanged or skip-worktree.
func (e Entry) Unwatched() bool { return e.Skipped() || e.Assumed() }

// Blob returns the entry for a file that git holds.
func Blob(path, hash string) Entry { return Entry{Stage: '0', Mode: ModeFile, Hash: hash, Path: path} }

func (index Index) Paths(keep func(Entry) bool) string {
	var list strings.Builder
	for _, e := range index {
		if keep(e) {
			list.WriteString(e.Path + "\x00")
		}
	}
	return list.String()
}

// FileMode returns the mode that git gives the file.
func (e Entry) FileMode() fs.FileMode {
	return map[string]fs.FileMode{ModeFile: 0o644, ModeProgram: 0o755, ModeSymlink: fs.ModeSymlink | 0o777}[e.Mode]
}

// FileEntry returns the entry for a file or a link.
func FileEntry(path, hash string, mode fs.FileMode) Entry {
	e := Blob(path, hash)
	if mode.Type() == fs.ModeSymlink {
		e.Mode = ModeSymlink
	} else if mode&0o100 != 0 {
		e.Mode = ModeProgram
	}
	return e
}
