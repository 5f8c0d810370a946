package treesync

import (
	"bufio"
	"compress/flate"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
)

type kind byte

// The kinds of note. Each side sends some, and then over.
const (
	over    kind = iota + 1
	folder       // one that the far side has, with its digest; or one whose entries follow
	listed       // an entry
	wanted       // a file, with the hash of what is in its place
	same         // the answer, if that is right
	file         // its pieces follow, and then an empty one; a folder has none
	piece        // of a file
	removed      // on the far side
	left         // it stays there, since git ignores it
)

type note struct {
	Kind  kind
	Key   string
	Mode  fs.FileMode
	Token uint64
	Data  []byte
}

const (
	maxPiece = 64 << 10
	maxNote  = 2 * maxPiece
)

// errTooMuch reports a far side that has used up its budget.
var errTooMuch = errors.New("too much")

// Wire is one end of the stream between the two sides.
type Wire struct {
	packer *flate.Writer
	buffer *bufio.Writer
	out    *gob.Encoder
	in     *gob.Decoder
	meter  Meter
	budget int64 // what may still be read
	err    error

	scratch [maxPiece]byte
}

// NewWire takes over a stream.
func NewWire(stream io.ReadWriter) *Wire {
	w := &Wire{buffer: bufio.NewWriterSize(stream, maxPiece), meter: Meter{Reader: bufio.NewReader(flate.NewReader(stream))}, budget: 1 << 62}
	w.packer, _ = flate.NewWriter(w.buffer, flate.BestSpeed) // The level is valid.
	w.out, w.in = gob.NewEncoder(w.packer), gob.NewDecoder(&w.meter)
	return w
}

// Meter bounds what a decoder reads.
type Meter struct {
	*bufio.Reader

	Left int64
}

func (m *Meter) Read(data []byte) (int, error) {
	if m.Left <= 0 {
		return 0, errors.New("a message is too long")
	}
	n, err := m.Reader.Read(data[:min(int64(len(data)), m.Left)])
	m.Left -= int64(n)
	return n, err
}

func (w *Wire) send(n note) {
	if w.err == nil {
		w.err = w.out.Encode(n)
	}
}

// Over ends this side's turn, and returns the first error in sending.
func (w *Wire) Over() error {
	w.send(note{Kind: over})
	if w.err == nil {
		w.err = w.packer.Flush()
	}
	if w.err == nil {
		w.err = w.buffer.Flush()
	}
	return w.err
}

// Await returns once the other side has ended a turn in which it has nothing to say.
func (w *Wire) Await() error { return w.each(0, func(note) error { return errNonsense }) }

var errNonsense = errors.New("the other side sent what is no part of boxenv's talk")

func (w *Wire) next() (n note, err error) {
	w.meter.Left = maxNote
	err = w.in.Decode(&n)
	if w.budget -= maxNote - w.meter.Left; err == nil && w.budget < 0 {
		err = errTooMuch
	} else if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// each takes the notes of the other side's turn. Each costs so much of the budget, besides its own size.
func (w *Wire) each(cost int64, do func(note) error) error {
	for {
		n, err := w.next()
		if err != nil || n.Kind == over {
			return err
		}
		w.budget -= cost
		if err := do(n); err != nil {
			return err
		}
	}
}

// sendFile sends n, and the content at path.
func (w *Wire) sendFile(n note, path string) error {
	if n.Kind = file; n.Mode.IsDir() {
		w.send(n)
		return w.err
	}
	content, err := open(path, n.Mode)
	if err != nil {
		return err
	}
	defer content.Close()
	w.send(n)
	for size := 1; size > 0 && w.err == nil; {
		if size, err = io.ReadFull(content, w.scratch[:]); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		w.send(note{Kind: piece, Data: w.scratch[:size]})
	}
	return w.err
}

// content reads the pieces of a file.
type content struct {
	wire *Wire
	rest []byte
	err  error
}

func (c *content) Read(data []byte) (int, error) {
	if len(c.rest) == 0 && c.err == nil {
		var n note
		if n, c.err = c.wire.next(); c.err == nil && n.Kind != piece {
			c.err = errNonsense
		} else if c.rest = n.Data; c.err == nil && len(n.Data) == 0 {
			c.err = io.EOF
		}
	}
	if c.err != nil {
		return 0, c.err
	}
	size := copy(data, c.rest)
	c.rest = c.rest[size:]
	return size, nil
}
