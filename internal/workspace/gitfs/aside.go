package gitfs

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Aside is the canonical path of the folder that has what one box wrote and the host did not get. It outlasts the
// filter, so that another boxenv can hold its files after kill -9.
type Aside string

// of returns the place for the box's own version of the host's path.
func (a Aside) of(path string) string { return string(a) + "/written" + path }

// view returns the place for the filter's view of the host's path.
func (a Aside) view(path string) string { return string(a) + "/views" + path }

// put replaces the file at a place in the folder, and makes the folders above it.
func (a Aside) put(place string, content io.Reader, like unix.Stat_t) error {
	if err := makeParents(place); err != nil {
		return err
	}
	return put(place, string(a)+"/partial", content, like)
}

// Leftover is a file, a link or a folder that has stayed aside.
type Leftover struct {
	// Path is where the box meant it to be.
	Path string
	// Content is the path at which it has been kept instead.
	Content string
}

// Leftovers returns what has stayed aside. It is for when the box is gone. A folder that the host lacks is one
// leftover, with all that is in it.
func (a Aside) Leftovers() []Leftover { return a.leftoversIn("") }

// leftoversIn returns the leftovers under the host's folder dir, where "" stands for the root.
func (a Aside) leftoversIn(dir string) []Leftover {
	entries, _ := os.ReadDir(a.of(dir)) // If the box has written nothing aside, there is no such folder.
	var found []Leftover
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		left := Leftover{Path: path, Content: a.of(path)}
		switch {
		case !entry.IsDir():
			if !gitrules.IsGitsLock(path) {
				found = append(found, left)
			}
		case hostfs.Tree{}.Exists(path):
			found = append(found, a.leftoversIn(path)...)
		case containsAFile(left.Content):
			found = append(found, left)
		}
	}
	return found
}

// containsAFile reports whether there is anything but folders in dir, at any depth.
func containsAFile(dir string) bool {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read has nothing to review.
	for _, entry := range entries {
		if !entry.IsDir() || containsAFile(filepath.Join(dir, entry.Name())) {
			return true
		}
	}
	return false
}
