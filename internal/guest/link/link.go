// Package link runs a box's command on the other side of a stream: under gVisor's kernel, or on another machine.
// No descriptor can pass that way, so the terminal, signals, calls, connections and files all share the one stream,
// which yamux divides into many.
//
// The local end is the command of an ordinary box here, and the remote end starts the real command. The link defends
// the boundary to the remote side by that arrangement: whatever the local end can be made to do, a box could do too.
// On top of that, the local end bounds what the remote one can make it keep in memory or on the disk.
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

// These arguments make boxenv one end or the other. The next argument is that end, encoded.
const (
	localArgument  = "__near"
	remoteArgument = "__far"
)

// Each end takes over here and not in main, so that it does not wait for the rest of boxenv to be initialised.
func init() {
	var status int
	var err error
	switch {
	case len(os.Args) > 3 && os.Args[1] == localArgument:
		status, err = runLocalEnd(os.Args[2], os.Args[3:])
	case len(os.Args) == 3 && os.Args[1] == remoteArgument:
		err = runRemoteEnd(os.Args[2])
	default:
		return
	}

	if err != nil {
		say(err.Error())
		os.Exit(guest.StatusRefused)
	}
	os.Exit(status)
}

// say shows a line, which may quote the remote side, to the user.
func say(message string) {
	fmt.Fprintln(os.Stderr, "boxenv:", text.Printable(message))
}

// Encode makes one word of a value, for a command line or a line of a stream. Its paths need not be UTF-8.
func Encode(value any) string {
	// Encoding fails only for a type that gob cannot encode, and every run passes the same types.
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(value)
	return base64.RawURLEncoding.EncodeToString(data.Bytes())
}

// Decode undoes Encode, into the value that into points to.
func Decode(word string, into any) error {
	data := base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(word))
	return gob.NewDecoder(data).Decode(into)
}

// ReadLine returns a line of a stream, without its newline. It reads a byte at a time, and so takes nothing after
// the line. If the stream fails, it returns what it has read, with the error.
func ReadLine(from io.Reader, limit int) (string, error) {
	var line []byte
	next := make([]byte, 1)
	for len(line) < limit {
		if _, err := io.ReadFull(from, next); err != nil {
			return string(line), err
		}
		if next[0] == '\n' {
			return string(line), nil
		}
		line = append(line, next[0])
	}
	return "", errors.New("a line is too long")
}

// pipes joins the two directions of the stream.
type pipes struct {
	io.ReadCloser
	io.Writer
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard

	// These two bound what the other end can make this one buffer.
	config.MaxStreamWindowSize = 512 << 10
	config.AcceptBacklog = 64

	// A stream may wait for any time to be accepted, and may stay half closed for any time.
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0
	return config
}

// localSession gives up on a remote end that has fallen silent.
func localSession(stream pipes) (*yamux.Session, error) {
	config := sessionConfig()
	config.EnableKeepAlive = true
	config.ConnectionWriteTimeout = time.Minute
	return yamux.Client(stream, config)
}

// remoteSession never gives up, since the local end may be suspended for days.
func remoteSession(stream pipes) (*yamux.Session, error) {
	config := sessionConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 10000 * time.Hour
	return yamux.Server(stream, config)
}

// The local end opens one stream for each of these purposes. The others are those of tunnels.
const (
	forFiles  = "files"
	forEvents = "events"
	forInput  = "input"
	forOutput = "output"
	forErrors = "errors"
)

// openStream starts a stream, whose first line says what it is for.
func openStream(session *yamux.Session, purpose string) (net.Conn, error) {
	stream, err := session.Open()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(stream, purpose+"\n"); err != nil {
		return nil, err
	}
	return stream, nil
}

// commandStreams are the streams that stand for the command's descriptors 0, 1 and 2.
type commandStreams struct {
	input, output, errors net.Conn
}

// job is the command, as the local end's first event describes it.
type job struct {
	guest.Job

	// Terminal has the modes of the command's terminal, which is its input and output. It is nil if it gets pipes.
	Terminal *unix.Termios
	// Size is the size of that terminal.
	Size unix.Winsize
	// ErrorsToTerminal says that the command's errors go to that terminal too.
	ErrorsToTerminal bool
	// Memory has the content of each file that must not reach a disk, by its path.
	Memory map[string][]byte
}

// event is what one end tells the other while the command runs.
type event struct {
	// Job is set in the local end's first event.
	Job *job
	// Signal is one for the command, if the local end sends it. From the remote end, it has stopped the command.
	Signal unix.Signal
	// Size is the new size of the user's terminal.
	Size *unix.Winsize
	// Ports lists the servers on the sender's loopback.
	Ports *portList
	// Exit is the remote end's last event.
	Exit *guest.Report
	// OldGVisor says that the remote end's kernel is a gVisor from before 2023.
	OldGVisor bool
}

// events is one end of the stream of events.
type events struct {
	// mu keeps two goroutines from sending at once.
	mu      sync.Mutex
	encoder *gob.Encoder

	decoder *gob.Decoder
	meter   treesync.Meter
	// limit is the greatest size of an event from the other end, in bytes.
	limit int64
}

func newEvents(stream net.Conn, limit int64) *events {
	e := &events{
		encoder: gob.NewEncoder(stream),
		meter:   treesync.Meter{Reader: bufio.NewReader(stream)},
		limit:   limit,
	}
	e.decoder = gob.NewDecoder(&e.meter)
	return e
}

// send returns no error: if the other end is gone, receive says so.
func (e *events) send(one event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	_ = e.encoder.Encode(one)
}

func (e *events) receive() (event, error) {
	var one event
	e.meter.Left = e.limit
	err := e.decoder.Decode(&one)
	return one, err
}
