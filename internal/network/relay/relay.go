// Package relay moves bytes between connections, with a bound on what that can cost.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// MaxConnections is how many connections one Server handles at once. More wait in the listener's queue.
	MaxConnections = 1024
	// halfOpen is how long one side may be silent once the other has finished.
	halfOpen = 2 * time.Minute
	// acceptPause is how long a server waits after it has failed to accept a connection.
	acceptPause = 50 * time.Millisecond
)

// Server limits the connections of any number of listeners.
type Server struct{ slots chan struct{} }

// NewServer returns a server with no connections.
func NewServer() Server { return Server{make(chan struct{}, MaxConnections)} }

// Serve handles each connection and then closes it, until the listener is closed.
func (s Server) Serve(listener net.Listener, handle func(net.Conn)) {
	avoidPacing(listener)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// The process is out of descriptors for the moment.
			time.Sleep(acceptPause)
			continue
		}
		s.slots <- struct{}{}
		go func() {
			defer func() { <-s.slots }()
			defer conn.Close()
			handle(conn)
		}()
	}
}

// avoidPacing gives a listener's connections the plainest congestion control. On a system that uses BBR, its timers
// slow a stream by a seventh on the loopback, where all these listeners are. A failure only leaves it so.
func avoidPacing(listener net.Listener) {
	tcp, ok := listener.(*net.TCPListener)
	if !ok {
		return
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return
	}
	_ = socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	})
}

// Traffic counts the bytes of one connection, as its client sees them.
type Traffic struct {
	Sent     atomic.Int64
	Received atomic.Int64
}

// Join copies both ways until both sides have finished, one fails, or ctx ends. It closes both.
func Join(ctx context.Context, client, server net.Conn, traffic *Traffic) {
	p := &pair{client: client, server: server}
	defer p.close()
	stop := context.AfterFunc(ctx, p.close)
	defer stop()

	var sending sync.WaitGroup
	sending.Go(func() { p.copy(server, client, &traffic.Sent) })
	p.copy(client, server, &traffic.Received)
	sending.Wait()
}

// pair is two connections that are joined.
type pair struct {
	client net.Conn
	server net.Conn
	// halfClosed is set once one direction has finished.
	halfClosed atomic.Bool
}

func (p *pair) close() {
	p.client.Close()
	p.server.Close()
}

// copy serves one direction. When that has finished, the other may go on for as long as it is not silent.
func (p *pair) copy(to, from net.Conn, count *atomic.Int64) {
	err := p.copyUntilError(to, from, count)
	if !errors.Is(err, io.EOF) || !closeWrite(to) {
		p.close()
	}
	p.halfClosed.Store(true)
	limitSilence(to)
}

func (p *pair) copyUntilError(to, from net.Conn, count *atomic.Int64) error {
	for {
		moved, err := moveOnce(to, from)
		count.Add(int64(moved))
		if err != nil {
			return err
		}
		if p.halfClosed.Load() {
			limitSilence(from)
		}
	}
}

// limitSilence fails only on a closed connection, whose next read ends anyway.
func limitSilence(conn net.Conn) { _ = conn.SetReadDeadline(time.Now().Add(halfOpen)) }

// closeWrite passes the end of a stream on, and reports whether that was possible with the other direction left open.
func closeWrite(conn net.Conn) bool {
	half, ok := conn.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}

type buffer = [32 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// copyOnce passes on what one read returns.
func copyOnce(to io.Writer, from io.Reader) (int, error) {
	data := buffers.Get().(*buffer)
	defer buffers.Put(data)
	count, readErr := from.Read(data[:])
	if count > 0 {
		if _, err := to.Write(data[:count]); err != nil {
			return count, err
		}
	}
	return count, readErr
}
