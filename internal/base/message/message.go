// Package message is how boxenv's processes speak to each other over a Unix stream socket: a run with its box, a box
// with its run, and a command with a run. A message is one line of JSON, and descriptors may travel with it.
//
// The sender may be a box, so a receiver always says how many bytes and descriptors it is willing to take.
//
// JSON replaces bytes that are not UTF-8. A field for a path, an argument or a variable must therefore be a []byte.
package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// MaxFiles is the most descriptors that the kernel passes with one message.
const MaxFiles = 253

const (
	// chunkSize is the most that one read takes from a socket.
	chunkSize = 16 << 10
	// descriptorSize is the size of one descriptor in a control message.
	descriptorSize = 4
)

// Limit bounds a message that is received.
type Limit struct {
	// Bytes is the greatest length of the line, with its newline.
	Bytes int
	// Files is the most descriptors to take. The kernel closes any others, and they never enter this process.
	Files int
}

// ErrTooLong reports a message that is longer than its Limit.
var ErrTooLong = errors.New("a message is too long")

// Send writes value as one message, with copies of the descriptors fds. Several goroutines may send on one socket.
func Send(socket syscall.Conn, value any, fds ...int) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line = append(line, '\n')

	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}

	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}

	// Write keeps other writers out until the function returns true, so two messages are never interleaved.
	// When the function returns false, Write waits for room in the socket and calls it again.
	var sendErr error
	err = raw.Write(func(fd uintptr) bool {
		for len(line) > 0 {
			sent, err := unix.SendmsgN(int(fd), line, rights, nil, unix.MSG_NOSIGNAL)
			switch {
			case errors.Is(err, unix.EINTR):
				continue
			case errors.Is(err, unix.EAGAIN):
				return false
			case err != nil:
				sendErr = err
				return true
			}
			line = line[sent:]
			rights = nil // The descriptors have gone with the first part.
		}
		return true
	})
	if err != nil {
		return err
	}
	return sendErr
}

// Receive reads one message into the value that into points to, and returns the descriptors that came with it.
// The error is io.EOF if the other end has closed the socket between two messages.
//
// It takes nothing from the socket beyond the message's end. So the socket can then be polled, be given to another
// process, or carry another protocol.
func Receive(socket syscall.Conn, limit Limit, into any) ([]*os.File, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}

	r := reader{socket: raw, limit: limit}
	if err := r.readLine(); err != nil {
		CloseAll(r.files)
		return nil, err
	}
	if err := json.Unmarshal(r.line, into); err != nil {
		CloseAll(r.files)
		return nil, err
	}
	return r.files, nil
}

// CloseAll closes the files that came with a message.
func CloseAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// reader gathers the parts of one message.
type reader struct {
	socket syscall.RawConn
	limit  Limit
	line   []byte
	files  []*os.File
}

// readLine reads up to and including the next newline.
func (r *reader) readLine() error {
	buffer := make([]byte, min(r.limit.Bytes, chunkSize))
	for !bytes.HasSuffix(r.line, []byte("\n")) {
		room := min(len(buffer), r.limit.Bytes-len(r.line))
		if room == 0 {
			return ErrTooLong
		}

		// Peeking leaves the bytes in the socket, and shows how many of them belong to this message.
		size, _, err := r.recvmsg(buffer[:room], nil, unix.MSG_PEEK)
		if err != nil {
			return err
		}
		if end := bytes.IndexByte(buffer[:size], '\n'); end >= 0 {
			size = end + 1
		}

		if err := r.take(buffer[:size]); err != nil {
			return err
		}
	}
	return nil
}

// take adds at most len(buffer) bytes to the line, and keeps the descriptors that come with them.
func (r *reader) take(buffer []byte) error {
	var rights []byte
	if room := r.limit.Files - len(r.files); room > 0 {
		rights = make([]byte, unix.CmsgLen(room*descriptorSize))
	}

	size, rightsSize, err := r.recvmsg(buffer, rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	r.line = append(r.line, buffer[:size]...)
	r.files = append(r.files, filesIn(rights[:rightsSize])...)
	return nil
}

// recvmsg waits for at least one byte, within the socket's deadline if it has one.
func (r *reader) recvmsg(buffer, rights []byte, flags int) (size, rightsSize int, _ error) {
	var readErr error
	err := r.socket.Read(func(fd uintptr) bool {
		for {
			size, rightsSize, _, _, readErr = unix.Recvmsg(int(fd), buffer, rights, flags)
			if !errors.Is(readErr, unix.EINTR) {
				return !errors.Is(readErr, unix.EAGAIN)
			}
		}
	})

	switch {
	case err != nil:
		return 0, 0, err
	case readErr != nil:
		return 0, 0, readErr
	case size > 0:
		return size, rightsSize, nil
	case len(r.line) > 0:
		return 0, 0, io.ErrUnexpectedEOF
	}
	return 0, 0, io.EOF
}

// filesIn returns the descriptors in the control data of a message.
func filesIn(rights []byte) []*os.File {
	// The kernel has written the data, so it parses. An entry that is not a list of descriptors yields none.
	entries, _ := unix.ParseSocketControlMessage(rights)

	var files []*os.File
	for _, entry := range entries {
		fds, _ := unix.ParseUnixRights(&entry)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "box"))
		}
	}
	return files
}
