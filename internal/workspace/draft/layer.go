package draft

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/checkpoint"
)

// This file finds and reads a draft's layers. The folder of each is named by the place of its tree in Project.Trees.

// Layer returns the folder that takes the writes to a tree, and the overlay's work folder. A copy has no work folder.
func (d *Draft) Layer(tree string) (dir, work string) {
	if !d.Overlay {
		return d.layerPath(tree), ""
	}
	return d.layerPath(tree), d.workDir(tree)
}

// Files returns the folder that has each file of the work tree that the draft has written.
func (d *Draft) Files() string { return d.layerPath(d.project.Root) }

// layerPath returns where the draft keeps a path of one of the project's trees.
func (d *Draft) layerPath(path string) string {
	place, _ := d.placeOfTree(path)
	inTree := strings.TrimPrefix(path, d.project.Trees()[place])
	return filepath.Join(d.dir(), strconv.Itoa(place), inTree)
}

func (d *Draft) workDir(tree string) string { return d.layerPath(tree) + "-work" }

// placeOfTree returns the place in Project.Trees of the tree that contains path. If none does, the place is 0.
func (d *Draft) placeOfTree(path string) (place int, found bool) {
	for i, tree := range d.project.Trees() {
		if hostfs.Within(path, tree) {
			return i, true
		}
	}
	return 0, false
}

// opaqueAttribute is the extended attribute that makes a folder of an overlay hide the one below it.
const opaqueAttribute = "user.overlay.opaque"

func isOpaque(dir string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(dir, opaqueAttribute, value)
	return err == nil && value[0] == 'y'
}

// Shadows reports whether a box in the draft finds something other than the host's file, or a copy of it, at path.
func (d *Draft) Shadows(path string) bool {
	trees := d.project.Trees()
	for path != "/" && !slices.Contains(trees, path) {
		if d.replaces(path) {
			return true
		}
		path = filepath.Dir(path)
	}
	return false
}

// replaces is Shadows without regard to the folders above path.
func (d *Draft) replaces(path string) bool {
	onHost, err := os.Lstat(path)
	if err != nil {
		return true
	}

	inLayer, err := os.Lstat(d.layerPath(path))
	if err != nil {
		return !d.Overlay // The host's file shows through an overlay, while a copy simply lacks it.
	}
	return inLayer.Mode().Type() != onHost.Mode().Type() || isOpaque(d.layerPath(path))
}

// wrote reports whether the draft has made or changed anything at or under a path in its layer. What cannot be read
// counts as its work.
func (d *Draft) wrote(path string) bool {
	found := false
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error { // It returns no error.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || d.isOwnWork(entry) {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// isOwnWork judges one entry of a layer. An overlay's layer has nothing else, while a copy has the user's files too.
func (d *Draft) isOwnWork(entry fs.DirEntry) bool {
	if d.Overlay {
		return true
	}

	info, err := entry.Info()
	if err != nil {
		return true
	}
	return info.ModTime().After(d.Created) || hostfs.StampFromInfo(info).Changed > d.Copied.UnixNano()
}

// describeLayer returns the draft's version of the work tree. The folders in skipped are not entered.
func (d *Draft) describeLayer(skipped []string) (checkpoint.Layer, error) {
	layer := checkpoint.Layer{Dir: d.Files(), Stamps: d.Stamps, Wrote: d.wrote}
	if !d.Overlay {
		layer.Removed = []string{"."}
		return layer, nil
	}

	removed, err := removedByOverlay(layer.Dir, skipped)
	if err != nil {
		return checkpoint.Layer{}, err
	}
	layer.Removed = removed
	return layer, nil
}

// removedByOverlay returns the paths of the work tree that the upper folder of an overlay hides.
func removedByOverlay(upper string, skipped []string) ([]string, error) {
	var removed []string
	err := filepath.WalkDir(upper, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative, _ := filepath.Rel(upper, path) // The walk stays under upper.

		if !entry.IsDir() {
			// An overlay marks a deleted file with a device. A pipe or socket hides a file too, and is not applied.
			if entry.Type()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
				removed = append(removed, relative)
			}
			return nil
		}

		if relative == ".git" || slices.Contains(skipped, relative) {
			return fs.SkipDir
		}
		if relative != "." && isOpaque(path) {
			removed = append(removed, relative)
		}
		return restoreAccess(path, entry)
	})
	return removed, err
}

// restoreAccess lets the walk into a folder that a box has closed.
func restoreAccess(dir string, entry fs.DirEntry) error {
	const listAndEnter = 0o500

	info, err := entry.Info()
	if err != nil {
		return nil //nolint:nilerr // The walk reports a folder that it then cannot list.
	}
	if info.Mode()&listAndEnter == listAndEnter {
		return nil
	}
	return os.Chmod(dir, info.Mode()|0o700)
}
