package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"boxenv/internal/network/ports"
	"boxenv/internal/network/redirect"
	"boxenv/internal/network/relay"
)

const (
	// maxTunnels is how many tunnels the other end may have open at once. Further ones wait.
	maxTunnels = 256
	// maxPurpose is the greatest length of a stream's first line.
	maxPurpose = 100
	// lookupPatience is how long a DNS lookup may take.
	lookupPatience = 15 * time.Second
	// unreadPatience is how long a write may wait once the other end has closed its side of a stream.
	unreadPatience = 30 * time.Second
)

// A tunnel is a stream that asks the other end to make a connection. Its purpose starts with one of these words.
const (
	// toCalls asks for the box's socket for calls.
	toCalls = "call"
	// toDNS asks for the box's resolver, for one lookup.
	toDNS = "lookup"
	// toAddress is followed by an IP address and a port.
	toAddress = "tcp"
	// toPort is followed by a port of the loopback.
	toPort = "port"
)

// tunnels makes one network of the two ends' networks. Each end has the other's servers on its loopback. The remote
// end's other connections and its lookups are made by the local end, where they meet the box's rules.
type tunnels struct {
	session *yamux.Session
	// callSocket is the socket that takes the box's calls. Only the local end has one.
	callSocket string
	// separateNetworks is false under gVisor, which uses the box's own network. Then only calls need a tunnel.
	separateNetworks bool
	// sharedLoopback says that other users can reach this end's loopback.
	sharedLoopback bool

	mu sync.Mutex
	// forwarded has the listeners here that stand for each of the other end's servers, by their port.
	forwarded map[uint16][]net.Listener
	// unannounced lists the ports that were taken before the command started, and so are none of its servers.
	unannounced []uint16
}

// serve takes the streams that the other end opens, until the link ends. A stream whose purpose has a channel in
// opened is sent there, and any other is a tunnel.
func (t *tunnels) serve(opened map[string]chan net.Conn) {
	slots := make(chan struct{}, maxTunnels)
	for {
		stream, err := t.session.Accept()
		if err != nil {
			return
		}

		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			t.serveStream(stream, opened)
		}()
	}
}

func (t *tunnels) serveStream(stream net.Conn, opened map[string]chan net.Conn) {
	// A purpose that cannot be read leads nowhere.
	purpose, _ := ReadLine(stream, maxPurpose)
	if taker := opened[purpose]; taker != nil {
		taker <- stream
		return
	}

	server, err := t.dial(purpose)
	if err != nil {
		stream.Close()
		return
	}
	relay.Join(context.Background(), &halfCloser{Conn: stream}, server, &relay.Traffic{})
}

// dial makes the connection that a tunnel asks for.
func (t *tunnels) dial(purpose string) (net.Conn, error) {
	kind, target, _ := strings.Cut(purpose, " ")
	if kind == toCalls && t.callSocket != "" {
		return net.Dial("unix", t.callSocket)
	}
	if !t.separateNetworks {
		return nil, errors.ErrUnsupported
	}

	switch kind {
	case toDNS:
		return dialResolver()
	case toAddress:
		address, err := netip.ParseAddrPort(target)
		if err != nil {
			return nil, err
		}
		return net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
	case toPort:
		if conn, err := net.Dial("tcp", "127.0.0.1:"+target); err == nil {
			return conn, nil
		}
		return net.Dial("tcp", "[::1]:"+target)
	}
	return nil, errors.ErrUnsupported
}

// dialResolver returns a connection that ends by its deadline, since UDP has no other end.
func dialResolver() (net.Conn, error) {
	conn, err := net.Dial("udp", fmt.Sprint("127.0.0.1:", redirect.DNSPort))
	if err != nil {
		return nil, err
	}
	if err := conn.SetDeadline(time.Now().Add(lookupPatience)); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// purposeFor returns the purpose of the tunnel for a connection that has been accepted.
type purposeFor func(client net.Conn) string

func always(purpose string) purposeFor {
	return func(net.Conn) string { return purpose }
}

func samePort(port uint16) purposeFor {
	return always(fmt.Sprintf("%s %d", toPort, port))
}

// forward opens a tunnel for each connection that a listener takes, until the listener is closed.
func (t *tunnels) forward(listener net.Listener, purpose purposeFor) {
	go relay.NewServer().Serve(listener, func(client net.Conn) {
		if t.sharedLoopback && !comesFromThisUser(client) {
			return
		}
		stream, err := openStream(t.session, purpose(client))
		if err != nil {
			return
		}
		relay.Join(context.Background(), client, &halfCloser{Conn: stream}, &relay.Traffic{})
	})
}

// forwardPort forwards a port on each of the loopback's addresses where it is free, and returns the listeners.
func (t *tunnels) forwardPort(port uint16, purpose purposeFor) []net.Listener {
	var listeners []net.Listener
	for _, address := range ports.Loopbacks {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(address, port).String())
		if err != nil {
			continue
		}
		t.forward(listener, purpose)
		listeners = append(listeners, listener)
	}
	return listeners
}

// halfCloser gives a stream the CloseWrite that package relay needs.
//
// Closing a yamux stream only ends its writing, so this end cannot learn that the other has stopped reading too.
// Once the other end has closed, a write that waits for unreadPatience is taken to mean that.
type halfCloser struct {
	net.Conn

	otherEndClosed atomic.Bool
}

func (h *halfCloser) CloseWrite() error {
	return h.Close()
}

func (h *halfCloser) Read(data []byte) (int, error) {
	n, err := h.Conn.Read(data)
	if errors.Is(err, io.EOF) {
		h.otherEndClosed.Store(true)
		h.limitWrite() // A write may be waiting already.
	}
	return n, err
}

func (h *halfCloser) Write(data []byte) (int, error) {
	if h.otherEndClosed.Load() {
		h.limitWrite()
	}
	return h.Conn.Write(data)
}

func (h *halfCloser) limitWrite() {
	// Setting a yamux stream's deadline never fails.
	_ = h.SetWriteDeadline(time.Now().Add(unreadPatience))
}
