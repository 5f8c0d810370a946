package checkpoint

import (
	"encoding/binary"
	"io/fs"
	"slices"
	"strings"

	"boxenv/internal/base/store"
)

// This file has the stored form of a checkpoint: a small head in a file of its own, and two blobs for the bulk.

const formatVersion = 1

// specialBits are the bits of a mode that are neither its type nor its permissions.
const specialBits = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// detail says how much a checkpoint knows about a tree. A scan that is compared with the checkpoint records no more
// than that, or it would find changes where there are none.
type detail struct {
	// specialBits are those of the special bits that the nodes' modes record.
	specialBits fs.FileMode

	// ignoredFolders is set if the budget is spent on ignored folders too, and not only on single files.
	ignoredFolders bool
}

// fullDetail is that of every checkpoint that Take makes.
var fullDetail = detail{specialBits: specialBits, ignoredFolders: true}

// upgrade completes a head that has just been read. The first stored format, which lacks Wide, recorded no special bits
// and had no budget for ignored folders. What it did not record cannot be made up, so it keeps the zero detail.
func (c *Checkpoint) upgrade() {
	if c.Wide {
		c.detail = fullDetail
	}
	if c.After != nil {
		c.After.upgrade()
	}
}

// head returns a copy of c for storing. It has no indexes, and gob leaves out the nodes since they are not exported.
func (c *Checkpoint) head() *Checkpoint {
	head := *c
	head.Wide = c.detail == fullDetail

	head.Repos = slices.Clone(c.Repos)
	for i := range head.Repos {
		head.Repos[i].Index = nil
	}
	return &head
}

// body is the bulk of a checkpoint. It is stored as a blob, so launches that find the same tree share one.
type body struct {
	Nodes     nodeList
	Uncovered []string
}

// nodeList has an encoding of its own, which takes a fifth of the time that gob needs for as many strings.
//
// It starts with the count, in four bytes. Each node then has a part of fixed size, its path, a zero byte, its hash and
// another zero byte. Numbers are little-endian.
type nodeList []Node

const countSize = 4

// These are the offsets of the fields in a node's fixed part, and the size of that part.
const (
	stampOffset   = 0
	modeOffset    = 8
	inGitOffset   = 12
	lfsOffset     = 13
	ignoredOffset = 14
	fixedSize     = 15
)

// GobEncode implements gob.GobEncoder.
func (nodes nodeList) GobEncode() ([]byte, error) {
	const usualNodeSize = 100
	data := make([]byte, 0, len(nodes)*usualNodeSize)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(nodes)))

	for _, node := range nodes {
		data = binary.LittleEndian.AppendUint64(data, node.Stamp)
		data = binary.LittleEndian.AppendUint32(data, uint32(node.Mode))
		data = append(data, flagByte(node.InGit), flagByte(node.LFS), flagByte(node.Ignored))
		data = append(data, node.Path...)
		data = append(data, 0)
		data = append(data, node.Hash...)
		data = append(data, 0)
	}
	return data, nil
}

func flagByte(flag bool) byte {
	if flag {
		return 1
	}
	return 0
}

// GobDecode implements gob.GobDecoder.
func (nodes *nodeList) GobDecode(data []byte) error {
	if len(data) < countSize {
		return store.ErrDamaged
	}
	count := int(binary.LittleEndian.Uint32(data))
	if count > len(data)/fixedSize {
		return store.ErrDamaged
	}

	// Every path and hash is a slice of this one string, which saves two allocations for each node.
	rest := string(data[countSize:])

	*nodes = make(nodeList, count)
	for i := range *nodes {
		if len(rest) < fixedSize {
			return store.ErrDamaged
		}
		fixed := data[len(data)-len(rest):]
		rest = rest[fixedSize:]

		node := &(*nodes)[i]
		node.Stamp = binary.LittleEndian.Uint64(fixed[stampOffset:])
		node.Mode = fs.FileMode(binary.LittleEndian.Uint32(fixed[modeOffset:]))
		node.InGit = fixed[inGitOffset] == 1
		node.LFS = fixed[lfsOffset] == 1
		node.Ignored = fixed[ignoredOffset] == 1
		node.Path, rest, _ = strings.Cut(rest, "\x00")
		node.Hash, rest, _ = strings.Cut(rest, "\x00")
	}
	return nil
}
