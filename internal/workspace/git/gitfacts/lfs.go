package gitfacts

import (
	"cmp"
	"path/filepath"

	"boxenv/internal/project/gitdir"
)

// LFSObjects returns the folder in which Git LFS keeps content, whether or not it exists.
func (f Facts) LFSObjects() string {
	storage := cmp.Or(f.Config.Get("lfs.storage"), "lfs")
	return filepath.Join(gitdir.Absolute(f.Layout.Common, storage), "objects")
}

// LFSPath returns where the object oid lies in objects, which is a folder such as LFSObjects returns.
func LFSPath(objects, oid string) string { return filepath.Join(objects, oid[:2], oid[2:4], oid) }

// IsLFSObject reports a name that an object of Git LFS can have, which is the SHA-256 of its content.
func IsLFSObject(name string) bool { return len(name) == SHA256Digits && IsHash(name) }
