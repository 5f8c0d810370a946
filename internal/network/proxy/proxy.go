// Package proxy is a box's way to the network. On one port it speaks HTTP, CONNECT and SOCKS5, and on another it takes
// the direct connections that the kernel has redirected. Each of them becomes a flow (flow.go), which the rules judge.
//
// It defends two things: a box reaches only what the rules allow, and never learns the value of a sealed key, which
// the proxy puts into requests (seal.go) and masks in responses (mask.go). Every byte from a client is hostile.
package proxy

import (
	"bufio"
	"context"
	"crypto/subtle"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"boxenv/internal/network/dns"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/relay"
	"boxenv/internal/runlog"
)

// These bound what one client may cost.
const (
	maxHeader     = 32 << 10
	maxIdle       = 90 * time.Second
	dialTimeout   = 30 * time.Second
	headerTimeout = 10 * time.Second
)

// User is the name that goes with Config.Password.
const User = "boxenv"

// Config describes one run's proxy.
type Config struct {
	Rules netrule.Rules
	// Password is what clients must give, unless it is empty.
	Password string
	Seals    []Seal
	// Loopback leads back into the box. It is nil if the box shares the host's network.
	Loopback *Loopback

	// Ask, if set, puts an unknown host to the user. It returns nil once a rule speaks of that host, or else the
	// reason why none does.
	Ask func(ctx context.Context, target netrule.Target, program string) error
	// Upstream returns the host's own proxy for a URL, or nil.
	Upstream func(*url.URL) (*url.URL, error)
	// Resolve returns a name's addresses, as net.Resolver.LookupNetIP does.
	Resolve func(ctx context.Context, network, name string) ([]netip.Addr, error)
	// Roots has the CAs by which servers are verified. It is nil for the system's.
	Roots *x509.CertPool

	Log func(runlog.Event)
	// Who, if set, names the program that has a socket between two addresses, or returns "".
	Who func(client, server net.Addr) string
	// Tell gets a refusal that the client at an address may not show by itself.
	Tell func(client net.Addr, message string)
}

// Proxy serves one box. It is safe for concurrent use.
type Proxy struct {
	config Config
	// authority is nil if there is no sealed key.
	authority *authority
	server    relay.Server
	names     *dns.Server
	// transport carries the requests that need neither HTTP/2 nor a CA of their own.
	transport *http.Transport
	// active counts the flows, for Close to wait on.
	active sync.WaitGroup

	mu    sync.Mutex
	rules netrule.Rules
	flows map[*flow]bool
	// asked has the targets that have been put to the user, each with the reason why that came to nothing, if it did.
	asked map[netrule.Target]error
	// otherTransports carry the requests that transport does not.
	otherTransports map[transportKind]*http.Transport
	closed          bool
}

// New returns a proxy that serves nothing yet.
func New(config Config) (*Proxy, error) {
	p := &Proxy{
		config:          config,
		server:          relay.NewServer(),
		names:           dns.New(net.DefaultResolver),
		rules:           config.Rules,
		flows:           map[*flow]bool{},
		asked:           map[netrule.Target]error{},
		otherTransports: map[transportKind]*http.Transport{},
	}
	p.transport = p.newTransport()
	if len(config.Seals) > 0 {
		authority, err := newAuthority(config.Seals)
		if err != nil {
			return nil, err
		}
		p.authority = authority
	}
	return p, nil
}

// Serve serves the clients of a listener, which are within the given inner boxes, until it is closed.
func (p *Proxy) Serve(listener net.Listener, inner netrule.Inner) {
	p.server.Serve(listener, func(conn net.Conn) { p.handle(conn, inner) })
}

// Close ends every connection, and waits until each is in the log.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	for f := range p.flows {
		f.cancel()
	}
	p.mu.Unlock()
	p.active.Wait()

	p.transport.CloseIdleConnections()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, transport := range p.otherTransports {
		transport.CloseIdleConnections()
	}
}

// caller is where a connection comes from.
type caller struct {
	inner netrule.Inner
	// program is the name to show, or "".
	program string
}

func (p *Proxy) identify(inner netrule.Inner, client, server net.Addr) caller {
	switch {
	case len(inner) > 0:
		return caller{inner: inner, program: inner[len(inner)-1].Program}
	case p.config.Who != nil:
		return caller{program: p.config.Who(client, server)}
	}
	return caller{}
}

// clientConn is a connection from the box. Its first bytes can be examined before they are read.
type clientConn struct {
	net.Conn

	reader *bufio.Reader
	from   caller
}

func (c *clientConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

// startsWith reports whether the client's next bytes are these. It waits until it has as many.
func (c *clientConn) startsWith(prefix string) bool {
	start, err := c.reader.Peek(len(prefix))
	return err == nil && string(start) == prefix
}

// limitWait gives a connection a deadline. That fails only if it is closed, which its next use reports.
func limitWait(conn net.Conn, limit time.Duration) { _ = conn.SetDeadline(time.Now().Add(limit)) }

// unlimitWait undoes limitWait.
func unlimitWait(conn net.Conn) { _ = conn.SetDeadline(time.Time{}) }

// handle tells a client's protocol by its first bytes.
func (p *Proxy) handle(conn net.Conn, inner netrule.Inner) {
	limitWait(conn, headerTimeout)
	client := &clientConn{
		Conn:   conn,
		reader: bufio.NewReaderSize(conn, 512),
		from:   p.identify(inner, conn.RemoteAddr(), conn.LocalAddr()),
	}
	start, err := client.reader.Peek(2)
	if err != nil {
		return
	}
	switch {
	case start[0] == socksVersion:
		p.serveSOCKS(client)
	case string(start) == "CO" && client.startsWith("CONNECT "):
		p.serveConnect(client)
	default:
		handler := func(w http.ResponseWriter, r *http.Request) { p.servePlain(w, r, client.from) }
		serveHTTP(context.Background(), client, false, handler)
	}
}

// acceptsPassword needs none from an inner box, whose loopback is its own.
func (p *Proxy) acceptsPassword(from caller, password string) bool {
	if p.config.Password == "" || len(from.inner) > 0 {
		return true
	}
	return subtle.ConstantTimeCompare([]byte(password), []byte(p.config.Password)) == 1
}
