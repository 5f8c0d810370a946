// Package treesync copies a box's trees to another machine, and brings back what has changed there. Both of its sides
// run in boxes. Trees is the local side, and Copy is the remote one.
//
// It defends the boundary to that machine, so the local side trusts nothing that the remote one says. The remote side
// gets only the files that were offered. What it sends back stays beneath the trees, within a limit on size, and
// includes nothing that git would run or follow.
//
// The two sides take turns on one Wire:
//
//	Send and Receive
//	  remote   a digest of each folder that it has
//	  local    the entries of each folder whose digest differs
//	  remote   the files that it wants
//	  local    those files
//	Return and Take
//	  remote   what it has removed, what it has changed, and the names of new files that git ignores
//
// A file is named by its key, which is its tree's name, a slash, and its path in that tree.
package treesync

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/plan/synced"
)

// Trees are all the folders that one run copies.
type Trees []synced.Tree

func keyOf(tree synced.Tree, path string) string {
	return tree.Name + "/" + path
}

// find returns a key's tree, and its path in that tree. It reports false unless the key plainly names something
// strictly beneath one of the trees.
func (trees Trees) find(key string) (synced.Tree, string, bool) {
	name, path, _ := strings.Cut(key, "/")
	if !filepath.IsLocal(path) || filepath.Clean(path) != path || path == "." {
		return synced.Tree{}, "", false
	}
	for _, tree := range trees {
		if tree.Name == name {
			return tree, path, true
		}
	}
	return synced.Tree{}, "", false
}

// pathOf returns where the file with a key is on this side. It is empty for a key that is not valid.
func (trees Trees) pathOf(key string) string {
	tree, path, _ := trees.find(key)
	return filepath.Join(tree.Path, path)
}

func (trees Trees) isOneWay(key string) bool {
	tree, _, _ := trees.find(key)
	return tree.OneWay
}

// entry describes a file, a link or a folder. The remote side stores it in its manifest, by these field names.
type entry struct {
	Mode fs.FileMode
	// Token is chosen by the local side, and changes whenever the content does. It is 0 if the content is unknown.
	Token uint64
	// Stamp is the sum of the file's stamp on the side that has scanned it.
	Stamp uint64
}

// entries has an entry for each key.
type entries map[string]entry

// digests returns a number for each folder that sums up the names, modes and tokens of what is directly in it.
func (all entries) digests() map[string]uint64 {
	sums := map[string]uint64{}
	for key, e := range all {
		data := []byte(key)
		data = binary.BigEndian.AppendUint32(data, uint32(e.Mode))
		data = binary.BigEndian.AppendUint64(data, e.Token)
		hash := sha256.Sum256(data)

		// Addition makes the digest independent of the order of the entries.
		sums[filepath.Dir(key)] += binary.BigEndian.Uint64(hash[:])
	}
	return sums
}

// openContent returns a file's content, or a link's target.
func openContent(path string, mode fs.FileMode) (io.ReadCloser, error) {
	if mode.Type() != fs.ModeSymlink {
		return os.Open(path)
	}
	target, err := os.Readlink(path)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(strings.NewReader(target)), nil
}

// hashOf returns the hash of a file's content or a link's target, or nil if that cannot be read.
func hashOf(path string, mode fs.FileMode) []byte {
	content, err := openContent(path, mode)
	if err != nil {
		return nil
	}
	defer content.Close()

	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
