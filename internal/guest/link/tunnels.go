package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/redirect"
	"boxenv/internal/network/relay"
)

// What the other end may cost.
const (
	maxTunnels = 256 // at once; more wait
	maxPorts   = 64
	pollEvery  = 750 * time.Millisecond
)

// tunnels makes one network of the two ends'. Each has the other's servers on its loopback, and the
// far end's other connections and lookups are made by the near one, where they meet the box's rules.
type tunnels struct {
	session *yamux.Session
	socket  string // that takes the box's calls, at the near end
	dials   bool   // the ends have different networks
	shared  bool   // this one's has other users

	mu       sync.Mutex
	mirrored map[uint16][]net.Listener
	own      []uint16 // other ports, which are not announced
}

type portList struct{ All []uint16 }

// serve takes the streams that the other end opens. Those with a purpose in opened go there.
func (t *tunnels) serve(opened map[string]chan net.Conn) {
	slots := make(chan struct{}, maxTunnels)
	for stream, err := t.session.Accept(); err == nil; stream, err = t.session.Accept() {
		slots <- struct{}{}
		go func(stream net.Conn) {
			defer func() { <-slots }()
			purpose, _ := ReadLine(stream, 100) // Then it leads nowhere.
			if opened[purpose] != nil {
				opened[purpose] <- stream
			} else if server, err := t.dial(purpose); err == nil {
				relay.Join(context.Background(), &halves{Conn: stream}, server, &relay.Traffic{})
			} else {
				stream.Close()
			}
		}(stream)
	}
}

func (t *tunnels) dial(purpose string) (net.Conn, error) {
	switch kind, address, _ := strings.Cut(purpose, " "); {
	case kind == "call" && t.socket != "":
		return net.Dial("unix", t.socket)
	case !t.dials:
	case kind == "lookup":
		conn, err := net.Dial("udp", fmt.Sprint("127.0.0.1:", redirect.DNSPort))
		if err == nil {
			err = conn.SetDeadline(time.Now().Add(15 * time.Second))
		}
		return conn, err
	case kind == "tcp":
		if to, err := netip.ParseAddrPort(address); err == nil {
			return net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to))
		}
	case kind == "port":
		if conn, err := net.Dial("tcp", "127.0.0.1:"+address); err == nil {
			return conn, nil
		}
		return net.Dial("tcp", "[::1]:"+address)
	}
	return nil, errors.ErrUnsupported
}

// halves is a stream as a relay needs it. A stream has only a half close, so one that is no longer read is told by its silence.
type halves struct {
	net.Conn

	ended atomic.Bool
}

const unread = 30 * time.Second

func (h *halves) CloseWrite() error { return h.Close() }

func (h *halves) Read(data []byte) (int, error) {
	n, err := h.Conn.Read(data)
	if errors.Is(err, io.EOF) {
		h.ended.Store(true)
		_ = h.SetWriteDeadline(time.Now().Add(unread))
	}
	return n, err
}

func (h *halves) Write(data []byte) (int, error) {
	if h.ended.Load() {
		_ = h.SetWriteDeadline(time.Now().Add(unread))
	}
	return h.Conn.Write(data)
}

// forward has the other end make each connection that a listener takes.
func (t *tunnels) forward(listener net.Listener, purpose func(net.Conn) string) {
	go relay.NewServer().Serve(listener, func(client net.Conn) {
		if t.shared && !isOwn(client) {
			return
		}
		if stream, err := open(t.session, purpose(client)); err == nil {
			relay.Join(context.Background(), client, &halves{Conn: stream}, &relay.Traffic{})
		}
	})
}

// listen takes a port of this loopback, as far as that is free.
func (t *tunnels) listen(port uint16, purpose func(net.Conn) string) (listeners []net.Listener) {
	for _, addr := range ports.Loopbacks {
		if listener, err := net.Listen("tcp", netip.AddrPortFrom(addr, port).String()); err == nil {
			listeners = append(listeners, listener)
			t.forward(listener, purpose)
		}
	}
	return listeners
}

func toPort(port uint16) func(net.Conn) string {
	return func(net.Conn) string { return fmt.Sprint("port ", port) }
}

// follow gives this loopback the other end's servers.
func (t *tunnels) follow(theirs *portList) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.dials || theirs == nil {
		return
	}
	all := map[uint16][]net.Listener{}
	for _, port := range theirs.All[:min(len(theirs.All), maxPorts)] {
		if listeners := t.mirrored[port]; listeners != nil {
			all[port] = listeners
		} else if all[port] == nil && port != 0 && (!t.shared || port != redirect.ProxyPort) {
			all[port] = t.listen(port, toPort(port))
		}
	}
	for port, listeners := range t.mirrored {
		for _, listener := range listeners {
			if all[port] == nil {
				listener.Close()
			}
		}
	}
	t.mirrored = all
}

// announce returns this end's servers, and tells the other end from then on.
func (t *tunnels) announce(talk *events) *portList {
	if !t.dials {
		return nil
	}
	servers := func() []uint16 {
		t.mu.Lock()
		defer t.mu.Unlock()
		return slices.DeleteFunc(listening(), func(port uint16) bool {
			return t.mirrored[port] != nil || port == redirect.DirectPort || slices.Contains(t.own, port)
		})
	}
	first := servers()
	go func(was []uint16) {
		for range time.Tick(pollEvery) {
			if now := servers(); !slices.Equal(now, was) {
				was = now
				talk.send(event{Ports: &portList{now}})
			}
		}
	}(first)
	return &portList{first}
}

// furnish gives the far side what a box has: the socket for its calls, the near end's servers, and its way to the network.
// Where others share the loopback the proxy has another port, and it returns the two.
func (t *tunnels) furnish(site Site, theirs *portList) (renamed []string, _ error) {
	_ = store.Remove(guest.Socket()) // Listening says what is in the way.
	calls, err := net.Listen("unix", guest.Socket())
	if err != nil {
		return nil, err
	}
	t.forward(calls, func(net.Conn) string { return "call" })
	if t.follow(theirs); t.shared {
		proxy, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		t.forward(proxy, toPort(redirect.ProxyPort))
		t.own, renamed = listening(), []string{fmt.Sprint(":", redirect.ProxyPort), fmt.Sprint(":", proxy.Addr().(*net.TCPAddr).Port)}
	}
	if site.DNS == 0 {
		return renamed, nil
	}
	t.listen(redirect.DirectPort, func(client net.Conn) string {
		to, _ := ports.Destination(client) // Then it leads nowhere.
		return "tcp " + to.String()
	})
	lookups, err := net.FilePacketConn(os.NewFile(uintptr(site.DNS), "dns"))
	if err == nil {
		go t.forwardLookups(lookups)
	}
	return renamed, err
}

func (t *tunnels) forwardLookups(conn net.PacketConn) {
	for slots := make(chan struct{}, maxPorts); ; {
		packet := make([]byte, 2048)
		n, client, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			stream, err := open(t.session, "lookup")
			if err != nil {
				return
			}
			defer stream.Close()
			_, _ = stream.Write(packet[:n]) // Each of the two is small enough to arrive whole.
			if n, err := stream.Read(packet); err == nil {
				_, _ = conn.WriteTo(packet[:n], client)
			}
		}()
	}
}
