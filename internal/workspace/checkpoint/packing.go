package checkpoint

import (
	"encoding/binary"
	"io/fs"
	"strings"

	"boxenv/internal/base/store"
)

// nodeList is stored as one text, which takes a fifth of the time that gob needs for as many strings.
type nodeList []Node

// fixedSize is that of a node's stamp, mode and three flags.
const fixedSize = 8 + 4 + 3

// GobEncode writes the count, and for each node its fixed part, then its path and its hash with a zero byte after each.
func (nodes nodeList) GobEncode() ([]byte, error) {
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, len(nodes)*100), uint32(len(nodes)))
	for _, n := range nodes {
		data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(data, n.Stamp), uint32(n.Mode))
		for _, flag := range [...]bool{n.InGit, n.LFS, n.Ignored} {
			if data = append(data, 0); flag {
				data[len(data)-1] = 1
			}
		}
		data = append(append(append(append(data, n.Path...), 0), n.Hash...), 0)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (nodes *nodeList) GobDecode(data []byte) error {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)/fixedSize {
		return store.ErrDamaged
	}
	*nodes = make(nodeList, binary.LittleEndian.Uint32(data))
	text := string(data[4:])
	for i := range *nodes {
		if len(text) < fixedSize {
			return store.ErrDamaged
		}
		n, fixed := &(*nodes)[i], data[len(data)-len(text):]
		n.Stamp, n.Mode = binary.LittleEndian.Uint64(fixed), fs.FileMode(binary.LittleEndian.Uint32(fixed[8:]))
		n.InGit, n.LFS, n.Ignored = fixed[12] == 1, fixed[13] == 1, fixed[14] == 1
		n.Path, text, _ = strings.Cut(text[fixedSize:], "\x00")
		n.Hash, text, _ = strings.Cut(text, "\x00")
	}
	return nil
}
