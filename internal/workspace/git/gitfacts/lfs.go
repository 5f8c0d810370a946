package gitfacts

import (
	"cmp"
	"path/filepath"

	"boxenv/internal/project/gitdir"
)

// LFSObjects returns the folder in which Git LFS keeps content, whether or not it exists.
func (f Facts) LFSObjects() string {
	return filepath.Join(gitdir.Absolute(f.Layout.Common, cmp.Or(f.Config.Get("lfs.storage"), "lfs")), "objects")
}

// LFSPath returns where an object lies in that folder.
func LFSPath(objects, oid string) string { return filepath.Join(objects, oid[:2], oid[2:4], oid) }

// IsLFSObject reports a name that an object can have: the SHA-256 of its content.
func IsLFSObject(name string) bool { return len(name) == 64 && IsHash(name) }
