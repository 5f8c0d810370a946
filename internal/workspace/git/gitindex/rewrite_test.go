package gitindex

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
)

// indexOf returns an index of version 2 with one link.
func indexOf(length uint16, extensions string) []byte {
	entry := make([]byte, 60)
	binary.BigEndian.PutUint32(entry[24:], 0o160000)
	entry = append(binary.BigEndian.AppendUint16(entry, length), "lib"...)
	return slices.Concat([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01"), entry, make([]byte, 8-len(entry)%8), []byte(extensions), make([]byte, 20))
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
		if !errors.Is(err, c.want) || err == nil && c.index[72] != 0x80 {
			t.Errorf("%s: %v, %x", name, err, c.index)
		}
	}
}

func FuzzMarkLinks(f *testing.F) {
	f.Add(indexOf(3, "TREE\x00\x00\x00\x01x"))
	f.Fuzz(func(t *testing.T, index []byte) {
		if MarkLinks(index, IndexFormat{}, func(string, bool) bool { return true }) != nil {
			return
		}
		again := bytes.Clone(index)
		if err := MarkLinks(again, IndexFormat{}, func(string, bool) bool { return true }); err != nil || !bytes.Equal(again, index) {
			t.Errorf("%x changed again: %v", index, err)
		}
	})
}
