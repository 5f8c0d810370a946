package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	socks "golang.org/x/net/proxy"
)

const (
	// headStart is how long one address is tried alone, before the next joins in.
	headStart = 250 * time.Millisecond
	// maxAddresses is how many of a name's addresses are tried.
	maxAddresses = 8
)

// dial connects to the flow's target, and notes a failure for the log.
func (f *flow) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := f.connect(ctx)
	if err != nil {
		f.fail(err)
		return nil, err
	}
	return conn, nil
}

// connect reaches an address that the rules have allowed, or else goes through the host's own proxy.
func (f *flow) connect(ctx context.Context) (net.Conn, error) {
	if f.inBox {
		return f.dialBox()
	}
	if f.upstream == nil {
		return dialFirst(ctx, f.addrs[:min(len(f.addrs), maxAddresses)], f.target.Port)
	}
	conn, err := f.dialUpstream(ctx)
	if err != nil {
		message := "boxenv could not connect through the host's own proxy: " + err.Error()
		return nil, &statusError{http.StatusBadGateway, message}
	}
	return conn, nil
}

// attempt is the outcome of dialling one address.
type attempt struct {
	conn net.Conn
	err  error
}

// dialFirst returns a connection to the first address that answers, or else the first error. A name often has IPv6
// addresses that the host cannot reach. A net.Dialer would race them too, but only by resolving the name again.
func dialFirst(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	if len(addrs) == 0 {
		return nil, errors.New("it has no address")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts := make(chan attempt)
	decided := make(chan struct{})
	defer close(decided)

	var failures []error
	untried := addrs
	for len(failures) < len(addrs) {
		var tryNext <-chan time.Time
		if len(untried) > 0 {
			go try(ctx, netip.AddrPortFrom(untried[0], port), attempts, decided)
			untried = untried[1:]
			tryNext = time.After(headStart)
		}
		select {
		case result := <-attempts:
			if result.err == nil {
				return result.conn, nil
			}
			failures = append(failures, result.err)
		case <-tryNext:
		}
	}
	return nil, failures[0]
}

// try dials one address. It closes the connection if another has won meanwhile.
func try(ctx context.Context, address netip.AddrPort, attempts chan<- attempt, decided <-chan struct{}) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
	select {
	case attempts <- attempt{conn, err}:
	case <-decided:
		if err == nil {
			conn.Close()
		}
	}
}

// dialUpstream has the host's own proxy open a tunnel to the target.
func (f *flow) dialUpstream(ctx context.Context) (net.Conn, error) {
	if f.upstream.Scheme != "http" && f.upstream.Scheme != "https" {
		return f.dialUpstreamSOCKS(ctx)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", HostPort(f.upstream))
	if err != nil {
		return nil, err
	}
	if f.upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: f.upstream.Hostname(), RootCAs: f.proxy.config.Roots})
	}

	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if err := Connect(conn, f.target.String(), f.upstream.User); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (f *flow) dialUpstreamSOCKS(ctx context.Context) (net.Conn, error) {
	dialer, err := socks.FromURL(f.upstream, socks.Direct)
	if err != nil {
		return nil, err
	}
	withContext, ok := dialer.(socks.ContextDialer)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return withContext.DialContext(ctx, "tcp", f.target.String())
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// HostPort returns the host of an http or https URL, with its port.
func HostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// Connect asks the proxy at the other end of conn for a tunnel. The user is nil if that proxy needs no password.
func Connect(conn net.Conn, target string, user *url.Userinfo) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: target},
		Host:   target,
		Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", basicAuth(user.Username()+":"+password))
	}
	if err := request.Write(conn); err != nil {
		return err
	}

	reader := unbuffered(io.LimitReader(conn, maxHeader))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The tunnel is its body.
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return errors.New(response.Status)
	}
	return nil
}
