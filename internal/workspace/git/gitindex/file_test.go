package gitindex

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
)

// flagsAt is where indexOf puts the flags of its entry.
const flagsAt = headerSize + statSize + sha1.Size

// indexOf returns an index of version 2 with one link, which is at "lib" and claims a name of the given length.
func indexOf(length uint16, extensions string) []byte {
	const header = "DIRC\x00\x00\x00\x02\x00\x00\x00\x01"

	entry := make([]byte, statSize+sha1.Size)
	binary.BigEndian.PutUint32(entry[modeAt:], 0o160000)
	entry = binary.BigEndian.AppendUint16(entry, length)
	entry = append(entry, "lib"...)
	padding := make([]byte, 8-len(entry)%8)
	return slices.Concat([]byte(header), entry, padding, []byte(extensions), make([]byte, sha1.Size))
}

func TestMarkLinks(t *testing.T) {
	for name, c := range map[string]struct {
		index []byte
		want  error
	}{
		"plain":                  {indexOf(3, "TREE\x00\x00\x00\x01x"), nil},
		"another length":         {indexOf(2, ""), errBadIndex},
		"cut short":              {indexOf(3, "")[:70], errBadIndex},
		"split":                  {indexOf(3, "link\x00\x00\x00\x00"), ErrNotPlain},
		"sparse":                 {indexOf(3, "sdir\x00\x00\x00\x00"), errSparse},
		"offsets inside a cache": {indexOf(3, "TREE\x00\x00\x00\x20EOIE"+strings.Repeat("x", 28)), ErrNotPlain},
	} {
		err := MarkLinks(c.index, IndexFormat{}, func(path string, _ bool) bool { return path == "lib" })
		if !errors.Is(err, c.want) || err == nil && c.index[flagsAt] != assumedFlag>>8 {
			t.Errorf("%s: %v, %x", name, err, c.index)
		}
	}
}

func FuzzMarkLinks(f *testing.F) {
	markAll := func(string, bool) bool { return true }

	f.Add(indexOf(3, "TREE\x00\x00\x00\x01x"))
	f.Fuzz(func(t *testing.T, index []byte) {
		if MarkLinks(index, IndexFormat{}, markAll) != nil {
			return
		}
		again := bytes.Clone(index)
		if err := MarkLinks(again, IndexFormat{}, markAll); err != nil || !bytes.Equal(again, index) {
			t.Errorf("%x changed again: %v", index, err)
		}
	})
}
