package relay

import (
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// Between two TCP connections, bytes are spliced through a pipe and never copied. io.Copy would do that too, but it
// keeps a pipe of 1 MiB for each direction of an idle connection, and 64 of those use up what Linux lets one user have
// for all programs. Here a few pipes are shared, and each is taken only while bytes are on their way.
const (
	pipeCount = 8
	pipeSize  = 1 << 20
)

const spliceFlags = unix.SPLICE_F_MOVE | unix.SPLICE_F_NONBLOCK

// pipe is one of the shared pipes. Its descriptors are made when it is first needed.
type pipe struct {
	readEnd  int
	writeEnd int
	isOpen   bool
}

// freePipes has the pipes that no connection is using.
var freePipes = func() chan *pipe {
	all := make(chan *pipe, pipeCount)
	for range pipeCount {
		all <- &pipe{}
	}
	return all
}()

// moveOnce waits for bytes and passes them on. It copies them if they cannot be spliced, or if no pipe is free.
func moveOnce(to, from net.Conn) (int, error) {
	source := rawTCP(from)
	target := rawTCP(to)
	if source == nil || target == nil {
		return copyOnce(to, from)
	}
	if err := awaitInput(source); err != nil {
		return 0, err
	}
	select {
	case p := <-freePipes:
		defer func() { freePipes <- p }()
		if p.open() {
			return p.move(target, source)
		}
	default:
	}
	return copyOnce(to, from)
}

// rawTCP returns nil unless conn is an open TCP connection.
func rawTCP(conn net.Conn) syscall.RawConn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	return socket
}

// awaitInput returns once a read would not block, and reads nothing.
func awaitInput(source syscall.RawConn) error {
	return source.Read(func(fd uintptr) bool {
		var peeked [1]byte
		_, _, err := unix.Recvfrom(int(fd), peeked[:], unix.MSG_PEEK)
		return !errors.Is(err, unix.EAGAIN)
	})
}

// open makes the pipe's descriptors if need be, and reports whether it has them.
func (p *pipe) open() bool {
	if p.isOpen {
		return true
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return false
	}
	// If the pipe stays small, it is only slower.
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeSize)
	*p = pipe{readEnd: ends[0], writeEnd: ends[1], isOpen: true}
	return true
}

// move passes on what source has ready, and leaves the pipe empty.
func (p *pipe) move(target, source syscall.RawConn) (int, error) {
	filled, err := p.fill(source)
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if filled == 0 {
		return 0, io.EOF
	}

	drained, err := p.drain(target, filled)
	if drained < filled {
		// What is still in the pipe must not reach another connection.
		unix.Close(p.readEnd)
		unix.Close(p.writeEnd)
		p.isOpen = false
	}
	return drained, err
}

func (p *pipe) fill(source syscall.RawConn) (int, error) {
	var filled int64
	var spliceErr error
	err := source.Control(func(fd uintptr) {
		filled, spliceErr = unix.Splice(int(fd), nil, p.writeEnd, nil, pipeSize, spliceFlags)
	})
	if err != nil {
		return 0, err
	}
	return int(filled), spliceErr
}

// drain writes count bytes from the pipe to target, and waits whenever that is full.
func (p *pipe) drain(target syscall.RawConn, count int) (int, error) {
	drained := 0
	var spliceErr error
	err := target.Write(func(fd uintptr) (done bool) {
		for drained < count {
			moved, err := unix.Splice(p.readEnd, nil, int(fd), nil, count-drained, spliceFlags)
			switch {
			case errors.Is(err, unix.EINTR):
			case errors.Is(err, unix.EAGAIN):
				return false
			case err != nil:
				spliceErr = err
				return true
			default:
				drained += int(moved)
			}
		}
		return true
	})
	if err != nil {
		return drained, err
	}
	return drained, spliceErr
}
