package treesync

import (
	"bufio"
	"compress/flate"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
)

// kind says what a record means.
type kind byte

const (
	// kindEnd ends a side's turn.
	kindEnd kind = iota + 1
	// kindFolder names a folder. From the remote side, its Token is the folder's digest. From the local side, the
	// folder's entries follow.
	kindFolder
	// kindEntry is an entry of the last folder. Its Key is only its name.
	kindEntry
	// kindWant asks for a file. Its Data is the hash of what the remote side has in that place, if anything.
	kindWant
	// kindSame answers kindWant if that hash is right.
	kindSame
	// kindFile is a file, a link or a folder. Unless it is a folder, its pieces follow, and then an empty piece.
	kindFile
	// kindPiece is a piece of a file's content, or of a link's target.
	kindPiece
	// kindRemoved names something that the remote side has removed.
	kindRemoved
	// kindIgnored names a new file that stays on the remote side, because git ignores it.
	kindIgnored
)

// record is the one message that the two sides send each other.
type record struct {
	Kind  kind
	Key   string
	Mode  fs.FileMode
	Token uint64
	Data  []byte
}

// hasContent reports whether pieces follow the record.
func (r record) hasContent() bool {
	return r.Kind == kindFile && !r.Mode.IsDir()
}

// These sizes are in bytes.
const (
	maxPiece  = 64 << 10
	maxRecord = 2 * maxPiece
	// unlimited is a budget that is never used up.
	unlimited = 1 << 62
)

var (
	errOverBudget = errors.New("too much")
	errUnexpected = errors.New("the other side sent what is no part of boxenv's talk")
)

// Wire is one end of the stream between the two sides. The stream is records in gob, compressed.
type Wire struct {
	encoder    *gob.Encoder
	compressor *flate.Writer
	buffer     *bufio.Writer
	// sendErr is the first error in sending. Nothing is sent after it, and EndTurn returns it.
	sendErr error

	decoder *gob.Decoder
	meter   Meter
	// budget is how many more bytes the other side may send, counted after decompression.
	budget int64

	piece [maxPiece]byte
}

// NewWire takes over a stream.
func NewWire(stream io.ReadWriter) *Wire {
	w := &Wire{budget: unlimited}

	w.buffer = bufio.NewWriterSize(stream, maxPiece)
	w.compressor, _ = flate.NewWriter(w.buffer, flate.BestSpeed) // It fails only for a level that is not valid.
	w.encoder = gob.NewEncoder(w.compressor)

	w.meter = Meter{Reader: bufio.NewReader(flate.NewReader(stream))}
	w.decoder = gob.NewDecoder(&w.meter)
	return w
}

// Meter bounds what a gob decoder reads, and so what a hostile sender can make it allocate.
//
// It embeds a bufio.Reader so that it has a ReadByte method. Without one, gob would add a buffer of its own and read
// beyond the message.
type Meter struct {
	*bufio.Reader

	// Left is how many more bytes may be read. Set it before each message.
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

func (w *Wire) send(r record) {
	if w.sendErr == nil {
		w.sendErr = w.encoder.Encode(r)
	}
}

// sendFile sends the file, link or folder at path under a key.
func (w *Wire) sendFile(key string, mode fs.FileMode, path string) error {
	header := record{Kind: kindFile, Key: key, Mode: mode}
	if !header.hasContent() {
		w.send(header)
		return w.sendErr
	}

	content, err := openContent(path, mode)
	if err != nil {
		return err
	}
	defer content.Close()

	w.send(header)
	for w.sendErr == nil {
		size, err := io.ReadFull(content, w.piece[:])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		w.send(record{Kind: kindPiece, Data: w.piece[:size]})
		if size == 0 {
			break
		}
	}
	return w.sendErr
}

// EndTurn ends this side's turn, and returns the first error in sending.
func (w *Wire) EndTurn() error {
	w.send(record{Kind: kindEnd})
	if w.sendErr == nil {
		w.sendErr = w.flush()
	}
	return w.sendErr
}

func (w *Wire) flush() error {
	if err := w.compressor.Flush(); err != nil {
		return err
	}
	return w.buffer.Flush()
}

// AwaitEmptyTurn returns once the other side has ended a turn in which it has said nothing.
func (w *Wire) AwaitEmptyTurn() error {
	return w.readTurn(0, func(record) error { return errUnexpected })
}

// readTurn calls handle for each record of the other side's turn. Each takes cost from the budget, besides its size.
func (w *Wire) readTurn(cost int64, handle func(record) error) error {
	for {
		r, err := w.receive()
		if err != nil {
			return err
		}
		if r.Kind == kindEnd {
			return nil
		}

		w.budget -= cost
		if err := handle(r); err != nil {
			return err
		}
	}
}

// receive returns the next record, and takes its size from the budget.
func (w *Wire) receive() (record, error) {
	var r record
	w.meter.Left = maxRecord
	err := w.decoder.Decode(&r)
	w.budget -= maxRecord - w.meter.Left

	switch {
	case errors.Is(err, io.EOF):
		// Every turn ends with a record that says so.
		return record{}, io.ErrUnexpectedEOF
	case err != nil:
		return record{}, err
	case w.budget < 0:
		return record{}, errOverBudget
	}
	return r, nil
}

// contentReader reads the pieces that follow a record of kindFile.
type contentReader struct {
	wire *Wire
	// rest is what is still unread of the last piece.
	rest []byte
	// err is io.EOF after the empty piece, or why no more can be read.
	err error
}

func (c *contentReader) Read(data []byte) (int, error) {
	if len(c.rest) == 0 && c.err == nil {
		c.rest, c.err = c.nextPiece()
	}
	if c.err != nil {
		return 0, c.err
	}

	size := copy(data, c.rest)
	c.rest = c.rest[size:]
	return size, nil
}

func (c *contentReader) nextPiece() ([]byte, error) {
	r, err := c.wire.receive()
	switch {
	case err != nil:
		return nil, err
	case r.Kind != kindPiece:
		return nil, errUnexpected
	case len(r.Data) == 0:
		return nil, io.EOF
	}
	return r.Data, nil
}
