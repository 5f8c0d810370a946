package draft

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/checkpoint"
)

// layer returns where the draft keeps a path of one of the project's trees.
func (d *Draft) layer(path string) string {
	trees := d.project.Trees()
	at := max(0, slices.IndexFunc(trees, func(tree string) bool { return hostfs.Within(path, tree) }))
	return filepath.Join(d.dir(), strconv.Itoa(at), strings.TrimPrefix(path, trees[at]))
}

// Mount returns what stands in a tree's place in the draft's box.
func (d *Draft) Mount(tree string) bwrap.Mount {
	if d.Overlay {
		return bwrap.Mount{Kind: bwrap.Overlay, Path: tree, Source: tree, Upper: d.layer(tree), Work: d.layer(tree) + "-work"}
	}
	return bwrap.Mount{Kind: bwrap.Writable, Path: tree, Source: d.layer(tree)}
}

// Shadows reports whether the box finds something other than the host's file, or a copy of it, at path.
func (d *Draft) Shadows(path string) bool {
	for ; !slices.Contains(d.project.Trees(), path) && path != "/"; path = filepath.Dir(path) {
		host, hostErr := os.Lstat(path)
		own, err := os.Lstat(d.layer(path))
		if hostErr != nil || err != nil && !d.Overlay || err == nil && (own.Mode().Type() != host.Mode().Type() || isOpaque(d.layer(path))) {
			return true
		}
	}
	return false
}

// isOpaque reports a folder of an overlay that hides the one below it.
func isOpaque(dir string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return err == nil && value[0] == 'y'
}

// workTree describes the draft's version of the work tree. Folders in skipped are not entered.
func (d *Draft) workTree(skipped []string) (checkpoint.Layer, error) {
	layer := checkpoint.Layer{Dir: d.layer(d.project.Root), Stamps: d.Stamps}
	if !d.Overlay {
		layer.Removed = []string{"."}
		return layer, nil
	}
	err := filepath.WalkDir(layer.Dir, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(layer.Dir, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (relative == ".git" || slices.Contains(skipped, relative)):
			return fs.SkipDir
		// An overlay marks a deleted file with a device.
		case entry.Type()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0, entry.IsDir() && relative != "." && isOpaque(path):
			layer.Removed = append(layer.Removed, relative)
		}
		if info, err := entry.Info(); err == nil && entry.IsDir() && info.Mode()&0o500 != 0o500 {
			return os.Chmod(path, info.Mode()|0o700)
		}
		return nil
	})
	return layer, err
}
