package gitindex

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
)

// This file decodes an index file, as gitformat-index(5) describes it.
//
// Neither go-git nor git can do this job. go-git's decoder drops the assume-unchanged flag, which is the one that
// MarkLinks sets, reads no SHA-256 index, and loses extensions when it writes an index back. Git would have to be
// started for each index that a box writes, and does not say whether one is ambiguous.

// ErrNotPlain reports an index of which git would see more than its list of entries: a split one, or one with a table
// of offsets. Git can rewrite such an index as a plain one.
var ErrNotPlain = errors.New("the index is not a plain list")

var (
	errBadIndex = errors.New("the index is damaged")
	errSparse   = errors.New("the index is sparse, and the config does not say so")
)

// IndexFormat is what a repository's config says of its index. It is stored.
type IndexFormat struct {
	// Hash is "sha256", or anything else for SHA-1.
	Hash string
	// Sparse says that an entry may stand for a whole tree. The links in such a tree cannot be marked.
	Sparse bool
}

func (format IndexFormat) newHash() hash.Hash {
	if format.Hash == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// The header is the signature, the version and the number of entries, of four bytes each.
const (
	signature  = "DIRC"
	headerSize = 12

	oldestVersion = 2
	// compressedVersion is the newest version. It stores only that part of a name which differs from the one before.
	compressedVersion = 4
)

// An entry starts with what stat said of its file, in fields of four bytes at these offsets. Then come the hash, the
// flags and the name.
const (
	ctimeSecondsAt = 0
	ctimeNanosAt   = 4
	inodeAt        = 20
	modeAt         = 24
	sizeAt         = 36
	statSize       = 40
)

// These describe an entry's flags.
const (
	flagsSize = 2

	assumedFlag = 0x8000
	// extendedFlag says that a second field of flags follows, with skip-worktree and intent-to-add.
	extendedFlag = 0x4000
	// nameLengthMask selects the length of the name. All of its bits are set for a name that is longer.
	nameLengthMask = 0x0fff
)

// extensionHeaderSize is the size of an extension's name and length, of four bytes each.
const extensionHeaderSize = 8

// plainExtensions are the caches, and the notes on resolved conflicts. None changes which entries git sees.
var plainExtensions = []string{"TREE", "REUC", "UNTR", "FSMN"}

const (
	// sparseExtension says that some entries stand for whole trees.
	sparseExtension = "sdir"
	// endExtension leads git to a table of offsets, by which it may find entries anywhere in the file.
	endExtension = "EOIE"
)

// rawEntry is an entry as it lies in the file. Changing flags changes the file's bytes.
type rawEntry struct {
	stat, hash, flags []byte
	// name is valid only until the next entry is decoded.
	name []byte
}

func (e rawEntry) statField(offset int) uint32 { return binary.BigEndian.Uint32(e.stat[offset:]) }

func (e rawEntry) flagBits() uint16 { return binary.BigEndian.Uint16(e.flags) }

// eachEntry visits the entries of an index file, and returns the bytes of its extensions.
func eachEntry(file []byte, format IndexFormat, visit func(rawEntry)) (extensions []byte, err error) {
	hashSize := format.newHash().Size()
	if len(file) < headerSize+hashSize || !bytes.HasPrefix(file, []byte(signature)) {
		return nil, errBadIndex
	}

	version := binary.BigEndian.Uint32(file[4:])
	count := binary.BigEndian.Uint32(file[8:])
	if version < oldestVersion || version > compressedVersion {
		return nil, errBadIndex
	}

	checksumAt := len(file) - hashSize
	d := decoder{rest: file[headerSize:checksumAt], hashSize: hashSize, compressed: version == compressedVersion}
	for range count {
		entry, ok := d.next()
		if !ok {
			return nil, errBadIndex
		}
		visit(entry)
	}
	return d.rest, nil
}

// eachPlainEntry is like eachEntry, but also checks that git sees exactly these entries. After an error it may not.
func eachPlainEntry(file []byte, format IndexFormat, visit func(rawEntry)) error {
	// An entry without a name replaces one in the shared half of a split index.
	isSplit := false
	extensions, err := eachEntry(file, format, func(entry rawEntry) {
		if len(entry.name) == 0 {
			isSplit = true
		}
		visit(entry)
	})
	if err != nil {
		return err
	}

	if !areAllPlain(extensions, format.Sparse) {
		// Git 2.39 loses entries when it makes a full index sparse again. So a sparse index does not get ErrNotPlain,
		// which would have git rewrite it.
		if !format.Sparse && bytes.Contains(extensions, []byte(sparseExtension+"\x00\x00\x00\x00")) {
			return errSparse
		}
		return ErrNotPlain
	}
	if isSplit || endsWithOffsets(file, format) {
		return ErrNotPlain
	}
	return nil
}

// areAllPlain reports whether data consists of whole extensions, each of which is among plainExtensions.
// If sparse is set, sparseExtension may be there too.
func areAllPlain(data []byte, sparse bool) bool {
	for len(data) >= extensionHeaderSize {
		name := string(data[:4])
		size := extensionHeaderSize + int(binary.BigEndian.Uint32(data[4:]))

		isAllowed := slices.Contains(plainExtensions, name) || sparse && name == sparseExtension
		if !isAllowed || size > len(data) {
			return false
		}
		data = data[size:]
	}
	return len(data) == 0
}

// endsWithOffsets reports whether git would find endExtension. Git expects it at a fixed distance from the end of the
// file, and so also finds one that is hidden inside another extension.
func endsWithOffsets(file []byte, format IndexFormat) bool {
	const offsetSize = 4

	// The extension contains an offset and a hash, and the file's checksum follows it.
	hashSize := format.newHash().Size()
	at := len(file) - extensionHeaderSize - offsetSize - 2*hashSize
	return at > 0 && bytes.HasPrefix(file[at:], []byte(endExtension))
}

// decoder reads one entry after another.
type decoder struct {
	rest       []byte
	hashSize   int
	compressed bool
	// previous is the name of the entry before.
	previous []byte
}

// next returns the next entry. It reports false for one that is cut short, or that git could read in another way.
func (d *decoder) next() (rawEntry, bool) {
	flagsAt := statSize + d.hashSize
	if len(d.rest) < flagsAt+2*flagsSize {
		return rawEntry{}, false
	}
	entry := rawEntry{stat: d.rest[:statSize], hash: d.rest[statSize:flagsAt], flags: d.rest[flagsAt:][:flagsSize]}

	nameAt := flagsAt + flagsSize
	if entry.flagBits()&extendedFlag != 0 {
		nameAt += flagsSize
	}

	var ok bool
	if d.compressed {
		entry.name, ok = d.compressedName(nameAt)
	} else {
		entry.name, ok = d.paddedName(nameAt)
	}
	if !ok {
		return rawEntry{}, false
	}

	// Git goes by the length in the flags, and the names above end at a zero byte. The two have to agree.
	statedLength := int(entry.flagBits() & nameLengthMask)
	return entry, statedLength == min(len(entry.name), nameLengthMask)
}

// paddedName reads the name at an offset, and moves on to the next entry. One to eight zero bytes follow the name,
// so that the entry's size is a multiple of eight.
func (d *decoder) paddedName(at int) ([]byte, bool) {
	const alignment = 8

	name, _, found := bytes.Cut(d.rest[at:], []byte{0})
	if !found {
		return nil, false
	}

	end := at + len(name)
	end += alignment - end%alignment
	if end > len(d.rest) {
		return nil, false
	}
	d.rest = d.rest[end:]
	return name, true
}

// compressedName reads the name at an offset, and moves on to the next entry. The name is stored as the number of bytes
// to drop from the end of the previous name, the bytes to append to that, and a zero byte.
func (d *decoder) compressedName(at int) ([]byte, bool) {
	dropped, rest, ok := cutVarint(d.rest[at:], len(d.previous))
	if !ok {
		return nil, false
	}
	suffix, rest, found := bytes.Cut(rest, []byte{0})
	if !found {
		return nil, false
	}

	d.previous = append(d.previous[:len(d.previous)-dropped], suffix...)
	d.rest = rest
	return d.previous, true
}

// cutVarint reads a number in git's "offset encoding" from the start of data. It refuses one that is above limit.
func cutVarint(data []byte, limit int) (value int, rest []byte, ok bool) {
	const (
		bitsPerByte = 7
		moreFollows = 1 << bitsPerByte
	)

	for i, b := range data {
		if i > 0 {
			value++
		}
		value = value<<bitsPerByte | int(b&^moreFollows)
		if value > limit {
			return 0, nil, false
		}
		if b&moreFollows == 0 {
			return value, data[i+1:], true
		}
	}
	return 0, nil, false
}
