package proxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// From RFC 6455.
const (
	finalBit     = 0x80
	reservedBits = 0x70
	controlBit   = 0x08
	opcodeBits   = 0x0f
	maskedBit    = 0x80
	maxShort     = 125
	marks16      = 126
	marks64      = 127
)

// maxPiece is the most of one frame that is held. A longer frame goes on as fragments.
const maxPiece = 32 << 10

// frames masks the messages that a WebSocket server sends. It knows where
// each ends, so nothing is held back beyond that, and a secret that is split between fragments is found.
func (s secrets) frames(from io.Reader) io.Reader {
	return &pieces{next: newFramer(from, s).next}
}

func newFramer(from io.Reader, s secrets) *framer {
	return &framer{from: bufio.NewReader(from), masker: masker{secrets: s}}
}

type framer struct {
	from   *bufio.Reader
	masker masker
	head   byte   // of the frame being read; its opcode is cleared once passed on
	left   uint64 // of its payload
}

func (f *framer) next([]byte) ([]byte, error) {
	if f.left == 0 {
		if err := f.readHead(); err != nil {
			return nil, err
		}
	}
	payload := make([]byte, min(f.left, maxPiece))
	if _, err := io.ReadFull(f.from, payload); err != nil {
		return nil, err
	}
	head := f.head
	if f.left -= uint64(len(payload)); f.left > 0 {
		head, f.head = head&^finalBit, f.head&^opcodeBits
	}
	if head&controlBit != 0 {
		f.masker.secrets.mask(payload)
	} else {
		payload = f.masker.push(payload, head&finalBit != 0)
	}
	return appendFrame(nil, head, payload), nil
}

func (f *framer) readHead() error {
	var head [8]byte
	if _, err := io.ReadFull(f.from, head[:2]); err != nil {
		return err
	}
	f.head, f.left = head[0], uint64(head[1])
	if head[1]&maskedBit != 0 || f.head&reservedBits != 0 || f.head&controlBit != 0 && f.left > maxShort {
		return errors.New("the server sent a WebSocket frame that cannot be searched")
	}
	var err error
	switch f.left {
	case marks16:
		_, err = io.ReadFull(f.from, head[:2])
		f.left = uint64(binary.BigEndian.Uint16(head[:]))
	case marks64:
		_, err = io.ReadFull(f.from, head[:])
		f.left = binary.BigEndian.Uint64(head[:])
	}
	return err
}

func appendFrame(to []byte, head byte, payload []byte) []byte {
	switch size := len(payload); {
	case size <= maxShort:
		to = append(to, head, byte(size))
	case size <= 0xffff:
		to = binary.BigEndian.AppendUint16(append(to, head, marks16), uint16(size))
	default:
		to = binary.BigEndian.AppendUint64(append(to, head, marks64), uint64(size))
	}
	return append(to, payload...)
}
