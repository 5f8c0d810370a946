package gitfs

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Aside is the canonical path of the folder that has what one box wrote and the host did not get.
type Aside string

func (a Aside) of(path string) string   { return string(a) + "/written" + path }
func (a Aside) view(path string) string { return string(a) + "/views" + path }

func (a Aside) makeParents(place string) error {
	parent := filepath.Dir(place)
	if _, err := lstat(parent); err == nil {
		return nil
	}
	if err := a.makeParents(parent); err != nil {
		return err
	}
	return within(parent, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o700) })
}

func (a Aside) put(place string, content io.Reader, like unix.Stat_t) error {
	if err := a.makeParents(place); err != nil {
		return err
	}
	return put(place, string(a)+"/partial", content, like)
}

// Leftover is a file, link or folder that stayed aside.
type Leftover struct{ Path, Content string }

// Leftovers returns them, once the box is gone. A folder that the host lacks is one.
func (a Aside) Leftovers() (found []Leftover) {
	top := a.of("")
	_ = filepath.WalkDir(top, func(place string, entry fs.DirEntry, err error) error {
		path := strings.TrimPrefix(place, top)
		switch {
		case err != nil || path == "" || !entry.IsDir() && strings.HasSuffix(path, ".lock") && gitrules.IsGitsLock(path):
		case !entry.IsDir():
			found = append(found, Leftover{path, place})
		case !hostfs.Tree{}.Exists(path):
			if holdsAFile(place) {
				found = append(found, Leftover{path, place})
			}
			return fs.SkipDir
		}
		return nil
	})
	return found
}

func holdsAFile(dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || holdsAFile(filepath.Join(dir, entry.Name())) {
			return true
		}
	}
	return false
}
