package gitindex

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"path/filepath"
	"slices"
	"strconv"

	"boxenv/internal/base/hostfs"
)

// ErrNotPlain reports an index of which git would see more than its list of entries: a split one, or one with a table of offsets.
var ErrNotPlain = errors.New("the index is not a plain list")

var (
	errBadIndex = errors.New("the index is damaged")
	errSparse   = errors.New("the index is sparse, and the config does not say so")
)

const (
	assumedFlag  = 0x8000
	extendedFlag = 0x4000
	longestName  = 0xfff
	statSize     = 40
)

// IndexFormat is what a repository's config says of its index.
type IndexFormat struct {
	Hash   string
	Sparse bool // an entry may stand for a whole tree, and the links in that cannot be marked
}

// IsSharedIndex reports the shared half of a split index that is named for its checksum, and so can have no other content.
func IsSharedIndex(name string, content []byte) bool {
	short, long := sha1.Sum(content[:max(len(content)-sha1.Size, 0)]), sha256.Sum256(content[:max(len(content)-sha256.Size, 0)]) //nolint:gosec // See the import.
	return name == fmt.Sprintf("sharedindex.%x", short) || name == fmt.Sprintf("sharedindex.%x", long)
}

// MarkLinks sets, in place, the assume-unchanged flag of each link in an index to what mark returns for it.
// `git status` does not enter a repository whose link has that flag.
func MarkLinks(index []byte, format IndexFormat, mark func(path string, marked bool) bool) error {
	changed := false
	err := eachEntry(index, format, func(entry, flags, name []byte) {
		if marked := flags[0]&(assumedFlag>>8) != 0; entry[26]>>4 == 0o16 && len(name) > 0 && mark(string(name), marked) != marked {
			flags[0], changed = flags[0]^(assumedFlag>>8), true
		}
	})
	if changed && err == nil {
		sum := format.sum()
		body := index[:len(index)-sum.Size()]
		sum.Write(body)
		sum.Sum(body)
	}
	return err
}

func (format IndexFormat) sum() hash.Hash {
	if format.Hash == "sha256" {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // See the import.
}

// ListIndex returns what `git ls-files` would. It reports false unless the index is a plain list in which no entry has a flag or a conflict.
func ListIndex(index []byte, hashName string) (_ Index, ok bool) {
	format, text := IndexFormat{Hash: hashName}, make([]byte, 0, len(index))
	size, ok := format.sum().Size(), true
	err := eachEntry(index, format, func(entry, flags, name []byte) {
		mode := binary.BigEndian.Uint32(entry[24:])
		ok = ok && binary.BigEndian.Uint16(flags) <= longestName && slices.Contains([]uint32{0o100644, 0o100755, 0o120000, 0o160000}, mode)
		text = append(strconv.AppendUint(append(text, "H "...), uint64(mode), 8), ' ')
		text = append(append(append(hex.AppendEncode(text, entry[statSize:statSize+size]), " 0\t"...), name...), 0)
	})
	if err != nil || !ok {
		return nil, false
	}
	all, err := ParseIndex(string(text))
	return all, err == nil
}

// eachEntry visits an index's entries. After an error, git may see other ones.
func eachEntry(index []byte, format IndexFormat, visit func(entry, flags, name []byte)) error {
	size := format.sum().Size()
	if len(index) < 12+size || string(index[:7]) != "DIRC\x00\x00\x00" || index[7] < 2 || index[7] > 4 {
		return errBadIndex
	}
	body := index[:len(index)-size]
	rest, hasEmptyName := body[12:], false
	var name []byte
	for range binary.BigEndian.Uint32(index[8:]) {
		entry := rest
		var ok bool
		if name, rest, ok = nextEntry(rest, name, size, index[7] == 4); !ok {
			return errBadIndex
		}
		hasEmptyName = hasEmptyName || len(name) == 0
		visit(entry, entry[statSize+size:], name)
	}
	// Git 2.39 loses entries when it makes a full index sparse again, so a sparse one is never rewritten.
	if !format.Sparse && bytes.Contains(rest, []byte("sdir\x00\x00\x00\x00")) && !plainExtensions(rest, false) {
		return errSparse
	}
	// Git looks for the table of offsets from the end.
	if tail := len(body) - 12 - size; hasEmptyName || !plainExtensions(rest, format.Sparse) || tail > 0 && bytes.HasPrefix(body[tail:], []byte("EOIE")) {
		return ErrNotPlain
	}
	return nil
}

// nextEntry returns the first entry's name, and what follows that entry. It refuses whatever git could read otherwise.
func nextEntry(data, previous []byte, hashSize int, compressed bool) (name, rest []byte, ok bool) {
	at := statSize + hashSize + 2
	if len(data) < at+2 {
		return nil, nil, false
	}
	flags := binary.BigEndian.Uint16(data[at-2:])
	if flags&extendedFlag != 0 {
		at += 2
	}
	strip := len(previous)
	if compressed {
		strip = -1
		for more := true; more; at++ {
			if at >= len(data) || strip > len(previous) {
				return nil, nil, false
			}
			strip, more = (strip+1)<<7|int(data[at]&0x7f), data[at]&0x80 != 0
		}
	}
	size := bytes.IndexByte(data[at:], 0)
	if size < 0 || strip > len(previous) {
		return nil, nil, false
	}
	name, end := data[at:at+size], (at+size+8)&^7
	if compressed {
		name, end = append(previous[:len(previous)-strip], name...), at+size+1
	}
	return name, data[min(end, len(data)):], end <= len(data) && min(len(name), longestName) == int(flags&longestName)
}

// plainExtensions reports whether these are all caches, or notes on conflicts.
func plainExtensions(data []byte, sparse bool) bool {
	for len(data) >= 8 {
		size := 8 + int(binary.BigEndian.Uint32(data[4:]))
		if name := string(data[:4]); size > len(data) || !slices.Contains([]string{"TREE", "REUC", "UNTR", "FSMN"}, name) &&
			(!sparse || name != "sdir") {
			return false
		}
		data = data[size:]
	}
	return len(data) == 0
}

// Links returns the entries that are other repositories.
func (index Index) Links() (links Index) {
	for _, e := range index {
		if e.Mode == ModeSubmodule && filepath.IsLocal(e.Path) {
			links = append(links, e)
		}
	}
	return links
}

func EachStat(index []byte, format IndexFormat, visit func(path []byte, is func(hostfs.Stamp) bool)) {
	size := format.sum().Size()
	if len(index) < 12 {
		return
	}
	var entry, name []byte
	is := func(s hostfs.Stamp) bool {
		at := func(offset int) int64 { return int64(binary.BigEndian.Uint32(entry[offset:])) }
		return at(0)*1e9+at(4) == s.Changed && at(20) == int64(uint32(s.Inode.Number))
	}
	for left, rest, ok := binary.BigEndian.Uint32(index[8:]), index[12:], true; left > 0 && ok; left-- {
		entry = rest
		if name, rest, ok = nextEntry(rest, name, size, index[7] == 4); ok {
			visit(name, is)
		}
	}
}
