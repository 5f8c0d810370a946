package proxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// These numbers are from RFC 6455, which defines WebSockets.
const (
	// These are the parts of a frame's first byte.
	finalBit     = 0x80
	reservedBits = 0x70
	controlBit   = 0x08
	opcodeBits   = 0x0f

	// The second byte has this bit and a length. A length above maxShort says how long the real one is, which follows.
	maskedBit = 0x80
	maxShort  = 125
	marks16   = 126
	marks64   = 127
)

// maxPiece is how much of one frame is in memory at a time. A longer frame is passed on in fragments.
const maxPiece = 32 << 10

// frames masks the messages that a WebSocket server sends. It knows where each ends, so no byte is kept back beyond
// that, and a secret that is split between fragments is found.
func (s secrets) frames(from io.Reader) io.Reader {
	return &chunkReader{next: newFramer(from, s).next}
}

// framer reads a server's frames, and writes them anew with their secrets masked.
type framer struct {
	from   *bufio.Reader
	masker masker
	// head is the first byte of the frame that is being read. Its opcode is cleared once a fragment has been passed
	// on, which makes the rest a continuation.
	head byte
	// left is how much of that frame's payload has yet to be read.
	left uint64
}

func newFramer(from io.Reader, s secrets) *framer {
	return &framer{from: bufio.NewReader(from), masker: masker{secrets: s}}
}

// next returns one whole frame.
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
	f.left -= uint64(len(payload))

	head := f.head
	if f.left > 0 {
		head &^= finalBit
		f.head &^= opcodeBits
	}
	if head&controlBit != 0 {
		// A control frame is whole, and may come between the fragments of a message.
		f.masker.secrets.mask(payload)
	} else {
		payload = f.masker.push(payload, head&finalBit != 0)
	}
	return appendFrame(nil, head, payload), nil
}

// readHead reads all that comes before a frame's payload.
func (f *framer) readHead() error {
	var start [2]byte
	if _, err := io.ReadFull(f.from, start[:]); err != nil {
		return err
	}
	f.head = start[0]
	length := start[1]

	isEncoded := length&maskedBit != 0 || f.head&reservedBits != 0
	isLongControl := f.head&controlBit != 0 && length > maxShort
	if isEncoded || isLongControl {
		return errors.New("the server sent a WebSocket frame that cannot be searched")
	}

	switch length {
	case marks16:
		var longer uint16
		if err := binary.Read(f.from, binary.BigEndian, &longer); err != nil {
			return err
		}
		f.left = uint64(longer)
	case marks64:
		return binary.Read(f.from, binary.BigEndian, &f.left)
	default:
		f.left = uint64(length)
	}
	return nil
}

func appendFrame(to []byte, head byte, payload []byte) []byte {
	size := len(payload)
	switch {
	case size <= maxShort:
		to = append(to, head, byte(size))
	case size <= math.MaxUint16:
		to = append(to, head, marks16)
		to = binary.BigEndian.AppendUint16(to, uint16(size))
	default:
		to = append(to, head, marks64)
		to = binary.BigEndian.AppendUint64(to, uint64(size))
	}
	return append(to, payload...)
}
