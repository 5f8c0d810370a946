// Package hostcall is how a program in a box asks something of its run: the messages, and the box's side of a call.
// The host's side is package broker, which trusts nothing that arrives this way.
//
// A call is one connection to the box's socket. The box sends a Call and gets one or more Replies, in the format of
// package message. A call carries no descriptors, so it also works through the link to gVisor or another machine.
// The exception is a call of the kind Program, which never crosses that link.
package hostcall

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
	"boxenv/internal/guest"
)

// Kind is what a box asks of its run.
type Kind string

// These kinds of call may wait for the user's answer.
const (
	// Write asks to write the project.
	Write Kind = "write"
	// Read asks to read a file or folder of the host's.
	Read Kind = "read"
	// Host asks to reach a host on the network.
	Host Kind = "host"
	// Port asks to reach a port of the host's loopback.
	Port Kind = "port"
	// Push asks the host to push to a git remote. git's own protocol follows the last Reply.
	Push Kind = "push"
	// Fetch asks the host to fetch from a git remote. git's own protocol follows the last Reply.
	Fetch Kind = "fetch"
)

// These kinds of call are answered at once.
const (
	// Browse asks to open a URL in the user's browser.
	Browse Kind = "browse"
	// Status asks for what `boxenv status` shows.
	Status Kind = "status"
	// Held asks which files the guard has taken for review.
	Held Kind = "held"
	// Explain asks for what `boxenv explain` shows.
	Explain Kind = "explain"
	// Program asks the host to serve the network of a program's inner box, for as long as the call stays open.
	// After the Reply the box sends Sockets. It is the only kind that the host takes from inside an inner box.
	Program Kind = "program"
)

// Call is the first message of a connection.
type Call struct {
	Kind Kind
	// Subject is the path, host, port, URL or program that the call is about. A path need not be UTF-8.
	Subject []byte
	// Why is the reason to show to the user.
	Why string
}

// Reply is a message that the run sends back.
type Reply struct {
	// Waiting says what the run is waiting for. If it is set, another Reply follows.
	Waiting string
	// Problem says why the call was refused.
	Problem string
	// Text says what the box has been given.
	Text string
	// Data is the answer to Status, Held or Explain.
	Data json.RawMessage `json:",omitempty"`
}

// Sockets is the message that carries the listening sockets of an inner box to the host.
type Sockets struct{}

// fromHost sets no practical limit on a Reply, since a box has nothing to fear from its host.
var fromHost = message.Limit{Bytes: math.MaxInt32}

// Conn is an open call.
type Conn struct {
	// Reply is the last reply.
	Reply

	socket *os.File
}

// Dial makes a call, and returns once it has the last reply. A refusal is an error. It calls waiting with the words
// of each earlier reply; that may be nil for a kind of call that never waits.
func Dial(call Call, waiting func(what string)) (*Conn, error) {
	conn, err := Begin(call)
	if err != nil {
		return nil, fmt.Errorf("cannot reach this box's boxenv: dial unix %s: connect: %w", guest.Socket(), err)
	}
	if err := conn.Await(waiting); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Begin connects to the run and sends a call. Await has to follow.
//
// It does without package net. The first process of an inner box calls it while boxenv is being initialised, and
// would otherwise have to wait for that package.
func Begin(call Call) (*Conn, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := connect(fd, guest.Socket()); err != nil {
		unix.Close(fd)
		return nil, err
	}
	conn := &Conn{socket: os.NewFile(uintptr(fd), "call")}

	// The run hangs up on a call that is too long, and so makes this fail. Its reply is still there, and says why.
	_ = message.Send(conn.socket, call)
	return conn, nil
}

func connect(fd int, path string) error {
	for {
		err := unix.Connect(fd, &unix.SockaddrUnix{Name: path})
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Await returns once the call has its last reply. A refusal is an error. waiting is as for Dial.
func (c *Conn) Await(waiting func(what string)) error {
	for {
		c.Reply = Reply{}
		if _, err := message.Receive(c.socket, fromHost, &c.Reply); err != nil {
			return errors.New("this box's boxenv gave no answer")
		}
		if c.Problem != "" {
			return errors.New(c.Problem)
		}
		if c.Waiting == "" {
			return nil
		}
		waiting(c.Waiting)
	}
}

// SendSockets gives the host the sockets on which to answer, after a call of the kind Program.
func (c *Conn) SendSockets(fds []int) error {
	return message.Send(c.socket, Sockets{}, fds...)
}

// Read reads what follows the last reply.
func (c *Conn) Read(data []byte) (int, error) {
	return c.socket.Read(data)
}

// Write writes what follows the call.
func (c *Conn) Write(data []byte) (int, error) {
	return c.socket.Write(data)
}

// CloseWrite tells the run that nothing more will be written.
func (c *Conn) CloseWrite() error {
	return unix.Shutdown(int(c.socket.Fd()), unix.SHUT_WR)
}

// Close ends the call.
func (c *Conn) Close() error {
	return c.socket.Close()
}
