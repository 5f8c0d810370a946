package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"

	"boxenv/internal/workspace/git/gitfacts"
)

// maxObject is the size of the largest commit, tree or file that is read.
const maxObject = 4 << 20

// BlobNames returns the names that a file with this content has in git, one for each kind of hash.
func BlobNames(content []byte) []string { return objectNames("blob", content) }

func objectNames(kind string, content []byte) []string {
	object := append(fmt.Appendf(nil, "%s %d\x00", kind, len(content)), content...)
	short := sha1.Sum(object) //nolint:gosec // As git does.
	long := sha256.Sum256(object)
	return []string{hex.EncodeToString(short[:]), hex.EncodeToString(long[:])}
}

var errNotGenuine = errors.New("the object is too large, or is not what its name says")

// Genuine returns an object, if it is what its name says.
func (r *Reader) Genuine(hash string) (kind string, data []byte, err error) {
	if !gitfacts.IsHash(hash) {
		return "", nil, errNotGenuine
	}
	if _, err := fmt.Fprintln(r.names, hash); err != nil {
		return "", nil, err
	}
	err = readObject(r.objects, hash, func(itsKind string, content io.Reader) (err error) {
		kind = itsKind
		data, err = io.ReadAll(io.LimitReader(content, maxObject))
		return err
	})
	if err != nil {
		return "", nil, err
	}
	if !slices.Contains(objectNames(kind, data), hash) {
		return "", nil, errNotGenuine
	}
	return kind, data, nil
}
