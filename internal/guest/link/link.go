// Package link runs a box's command on the other side of a stream: under another kernel, or on another machine.
// Its near end is the command of an ordinary box here, so the far side can reach no more than that box could.
// Its far end starts the real command. The terminal, signals, calls, connections and files all go over the one stream.
package link

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"boxenv/internal/base/text"
	"boxenv/internal/guest"
	"boxenv/internal/guest/treesync"
)

// The arguments that make boxenv one end or the other.
const (
	nearArgument = "__near"
	farArgument  = "__far"
)

// Neither end waits for the rest of boxenv to be initialised.
func init() {
	var status int
	var err error
	switch {
	case len(os.Args) > 3 && os.Args[1] == nearArgument:
		status, err = runEnd(func(o Order) (int, error) { return o.run(os.Args[3:]) })
	case len(os.Args) == 3 && os.Args[1] == farArgument:
		status, err = runEnd(func(s Site) (int, error) { return 0, s.serve() })
	default:
		return
	}
	if err != nil {
		status = guest.StatusRefused
		say(err.Error())
	}
	os.Exit(status)
}

func runEnd[T Order | Site](run func(T) (int, error)) (int, error) {
	var settings T
	if err := Decode(os.Args[2], &settings); err != nil {
		return 0, err
	}
	return run(settings)
}

func say(message string) { fmt.Fprintln(os.Stderr, "boxenv:", text.Printable(message)) }

// Encode makes one word of settings, whose paths need not be UTF-8.
func Encode[T any](settings T) string {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(settings) // Each of their types encodes.
	return base64.RawURLEncoding.EncodeToString(data.Bytes())
}

// Decode undoes Encode.
func Decode[T any](word string, settings *T) error {
	return gob.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(word))).Decode(settings)
}

// ReadLine takes a line of a stream, and nothing after it.
func ReadLine(from io.Reader, limit int) (string, error) {
	line := []byte{}
	for next := []byte{0}; len(line) < limit; line = append(line, next[0]) {
		if _, err := io.ReadFull(from, next); err != nil || next[0] == '\n' {
			return string(line), err
		}
	}
	return "", errors.New("a line is too long")
}

// pipes are the two halves of the stream.
type pipes struct {
	io.ReadCloser
	io.Writer
}

// join gives the link its streams. Only the near end gives up on silence, since it may itself be suspended for days.
func join(stream pipes, isNear bool) (*yamux.Session, error) {
	config := yamux.DefaultConfig()
	config.LogOutput, config.MaxStreamWindowSize, config.AcceptBacklog = io.Discard, 512<<10, 64
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	if config.EnableKeepAlive, config.ConnectionWriteTimeout = isNear, time.Minute; isNear {
		return yamux.Client(stream, config)
	}
	config.ConnectionWriteTimeout = 10000 * time.Hour
	return yamux.Server(stream, config)
}

// open starts a stream, whose first line says what it is for.
func open(session *yamux.Session, purpose string) (net.Conn, error) {
	stream, err := session.Open()
	if err == nil {
		_, err = io.WriteString(stream, purpose+"\n")
	}
	return stream, err
}

// The purposes of streams, apart from those of tunnels. The near end opens them.
const (
	forFiles  = "files"
	forEvents = "events"
	forInput  = "input"
	forOutput = "output"
	forErrors = "errors"
)

// job is the first event.
type job struct {
	guest.Job

	Terminal *unix.Termios // if it has one, as its input and output
	Size     unix.Winsize
	Merged   bool              // its errors go there too
	Memory   map[string][]byte // files that hold keys, by their paths
}

// event is what one end tells the other while the command runs.
type event struct {
	Job    *job
	Signal unix.Signal // for the command; or from the far end, the one that has stopped it
	Size   *unix.Winsize
	Ports  *portList
	Exit   *guest.Report
	IsOld  bool // the kernel is a gVisor from before 2023
}

type events struct {
	mu    sync.Mutex
	out   *gob.Encoder
	in    *gob.Decoder
	meter treesync.Meter
	limit int64
}

func newEvents(stream net.Conn, limit int64) *events {
	e := &events{out: gob.NewEncoder(stream), meter: treesync.Meter{Reader: bufio.NewReader(stream)}, limit: limit}
	e.in = gob.NewDecoder(&e.meter)
	return e
}

// send has no error: if the other end is gone, next says so.
func (e *events) send(one event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	_ = e.out.Encode(one)
}

func (e *events) next() (one event, err error) {
	e.meter.Left = e.limit
	err = e.in.Decode(&one)
	return one, err
}
