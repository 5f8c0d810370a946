// Package proxy is a box's way to the network. On one port it speaks HTTP,
// CONNECT and SOCKS5, and on another it takes direct connections. It lets through what the rules allow,
// and puts sealed keys into requests.
package proxy

import (
	"bufio"
	"context"
	"crypto/subtle"
	"crypto/x509"
	"errors"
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

// What one client may cost.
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
	Rules    netrule.Rules
	Password string // if set, clients must give it
	Seals    []Seal
	Loopback *Loopback // nil if the box shares the host's

	// Ask, if set, puts an unknown host to the user, and returns once a rule speaks of it, or with why none does.
	Ask func(ctx context.Context, target netrule.Target, program string) error
	// Upstream returns the host's own proxy for a URL, or nil.
	Upstream func(*url.URL) (*url.URL, error)
	Resolve  func(ctx context.Context, network, name string) ([]netip.Addr, error)
	Roots    *x509.CertPool // nil for the system's

	Log func(runlog.Event)
	// Who, if set, names the program that has a socket between two addresses, or returns "".
	Who func(client, server net.Addr) string
	// Tell gets a refusal that the client at an address may not show by itself.
	Tell func(client net.Addr, message string)
}

// Proxy is safe for concurrent use.
type Proxy struct {
	config    Config
	authority *authority // nil without seals
	transport *http.Transport
	private   sync.Map // further transports, by their protocol and the files of CAs that they trust
	server    relay.Server
	names     *dns.Server

	mu       sync.Mutex
	rules    netrule.Rules
	passages map[*passage]bool
	asked    map[netrule.Target]error
	closed   bool
	active   sync.WaitGroup
}

// New returns a proxy that serves nothing yet.
func New(config Config) (*Proxy, error) {
	p := &Proxy{
		config: config, rules: config.Rules, passages: map[*passage]bool{}, asked: map[netrule.Target]error{},
		server: relay.NewServer(), names: dns.New(net.DefaultResolver),
	}
	p.transport = p.newTransport()
	var err error
	if len(config.Seals) > 0 {
		p.authority, err = newAuthority(config.Seals)
	}
	return p, err
}

// Serve returns once the listener is closed.
func (p *Proxy) Serve(listener net.Listener, inner netrule.Inner) {
	p.server.Serve(listener, func(conn net.Conn) { p.handle(conn, inner) })
}

// caller is where a connection comes from.
type caller struct {
	inner   netrule.Inner
	program string
}

func (p *Proxy) identify(inner netrule.Inner, client, server net.Addr) caller {
	if len(inner) > 0 {
		return caller{inner, inner[len(inner)-1].Program}
	} else if p.config.Who == nil {
		return caller{}
	}
	return caller{program: p.config.Who(client, server)}
}

// Close ends every connection, and waits until each is in the log.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	for s := range p.passages {
		s.end()
	}
	p.mu.Unlock()
	p.active.Wait()
	p.transport.CloseIdleConnections()
	for _, transport := range p.private.Range {
		transport.(*http.Transport).CloseIdleConnections()
	}
}

func (p *Proxy) handle(conn net.Conn, inner netrule.Inner) {
	_ = conn.SetDeadline(time.Now().Add(headerTimeout))
	client := &buffered{conn, bufio.NewReaderSize(conn, 512), p.identify(inner, conn.RemoteAddr(), conn.LocalAddr())}
	start, err := client.reader.Peek(2)
	switch {
	case err != nil:
	case start[0] == socksVersion:
		p.serveSOCKS(client)
	case string(start) == "CO" && isConnect(client.reader):
		p.serveConnect(client)
	default:
		serveHTTP(context.Background(), client, false, func(w http.ResponseWriter, r *http.Request) { p.servePlain(w, r, client.from) })
	}
}

// admits needs no password from an inner box, whose loopback is its own.
func (p *Proxy) admits(from caller, password string) bool {
	return p.config.Password == "" || len(from.inner) > 0 || subtle.ConstantTimeCompare([]byte(password), []byte(p.config.Password)) == 1
}

// tunnel connects a client to a target, after answer has told it the outcome.
func (p *Proxy) tunnel(client *buffered, target netrule.Target, answer func(error) error) {
	_ = client.SetDeadline(time.Time{})
	s, err := p.open(context.Background(), client.from, target, "https")
	var server net.Conn
	if err == nil {
		defer s.close()
		if len(s.seals) == 0 {
			server, err = s.dial(s.ctx)
		}
	}
	if server != nil {
		defer server.Close()
	}
	if _, refused := errors.AsType[*Refusal](err); refused {
		p.config.Tell(client.RemoteAddr(), err.Error())
	}
	if answer(err) != nil || err != nil {
		return
	}
	if server == nil {
		p.intercept(s, client)
		return
	}
	early, _ := client.reader.Peek(client.reader.Buffered())
	if _, err := server.Write(early); err == nil {
		s.traffic.Sent.Add(int64(len(early)))
		relay.Join(s.ctx, client.Conn, server, &s.traffic)
	}
}

// buffered is a connection whose first bytes have been looked at.
type buffered struct {
	net.Conn

	reader *bufio.Reader
	from   caller
}

func (b *buffered) Read(data []byte) (int, error) { return b.reader.Read(data) }
