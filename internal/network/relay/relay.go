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
)

// Server limits the connections of any number of listeners.
type Server struct{ slots chan struct{} }

// NewServer returns a server with no connections.
func NewServer() Server { return Server{make(chan struct{}, MaxConnections)} }

// Serve handles each connection and then closes it, until the listener is closed.
func (s Server) Serve(listener net.Listener, handle func(net.Conn)) {
	unpace(listener)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // Out of descriptors, for now.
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

// unpace is for a system that uses BBR, whose timers slow a stream by a seventh on the loopback, where all these listeners are.
func unpace(listener net.Listener) {
	if tcp, ok := listener.(*net.TCPListener); ok {
		if socket, err := tcp.SyscallConn(); err == nil {
			_ = socket.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
		}
	}
}

// Traffic counts the bytes of one connection, as its client sees them.
type Traffic struct{ Sent, Received atomic.Int64 }

// Join copies both ways until both sides have finished, one fails, or ctx ends. It closes both.
func Join(ctx context.Context, client, server net.Conn, traffic *Traffic) {
	closeBoth := func() { _, _ = client.Close(), server.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	var finished atomic.Bool
	pump := func(to, from net.Conn, count *atomic.Int64) {
		step := stepper(to, from)
		var err error
		for err == nil {
			var n int
			n, err = step()
			if count.Add(int64(n)); finished.Load() {
				_ = from.SetReadDeadline(time.Now().Add(halfOpen))
			}
		}
		half, ok := to.(interface{ CloseWrite() error })
		if !errors.Is(err, io.EOF) || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
		finished.Store(true)
		_ = to.SetReadDeadline(time.Now().Add(halfOpen))
	}
	var group sync.WaitGroup
	group.Go(func() { pump(server, client, &traffic.Sent) })
	pump(client, server, &traffic.Received)
	group.Wait()
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func copyOnce(to io.Writer, from io.Reader) (int, error) {
	buffer, _ := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	n, err := from.Read(buffer[:])
	if n > 0 {
		if _, err := to.Write(buffer[:n]); err != nil {
			return n, err
		}
	}
	return n, err
}
