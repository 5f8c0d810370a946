package proxy

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"

	"boxenv/internal/network/netrule"
	"boxenv/internal/runlog"
)

// silent takes what net/http would otherwise print on the user's terminal.
var silent = log.New(io.Discard, "", 0)

var (
	errPassword = &statusError{
		http.StatusProxyAuthRequired, "boxenv: this proxy belongs to one box, and needs its password",
	}
	errHeaderTooLarge = &statusError{
		http.StatusRequestHeaderFieldsTooLarge, "boxenv: the request's header is larger than 32 KiB",
	}
	errNotConnect = &statusError{http.StatusBadRequest, "boxenv: this is not a CONNECT request"}
	errNotProxied = &statusError{
		http.StatusBadRequest, "boxenv: this is a proxy; ask it for an http:// URL, or use CONNECT",
	}
)

// basicAuth returns the value of a header for the credentials "user:password".
func basicAuth(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

// credentialsIn undoes basicAuth, and reports whether the header has that form.
func credentialsIn(header string) (string, bool) {
	scheme, encoded, _ := strings.Cut(header, " ")
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	return string(decoded), err == nil && strings.EqualFold(scheme, "Basic")
}

// targetOf checks a request's password, and reads its target.
func (p *Proxy) targetOf(r *http.Request, from caller, hostPort string) (netrule.Target, error) {
	credentials, _ := credentialsIn(r.Header.Get("Proxy-Authorization"))
	_, password, _ := strings.Cut(credentials, ":")
	if !p.acceptsPassword(from, password) {
		return netrule.Target{}, errPassword
	}
	target, err := netrule.ParseTarget(hostPort)
	if err != nil {
		p.logMalformed(err)
		return netrule.Target{}, &statusError{http.StatusForbidden, "boxenv refused this host: " + err.Error()}
	}
	return target, nil
}

func (p *Proxy) logMalformed(err error) {
	p.config.Log(runlog.Event{Kind: runlog.Refused, Host: "(a malformed host)", Reason: err.Error()})
}

// serveConnect serves a request for a tunnel.
func (p *Proxy) serveConnect(client *clientConn) {
	target, err := p.readConnect(client)
	if err != nil {
		writeErr := writeError(client, err)
		if writeErr == nil && errors.Is(err, errHeaderTooLarge) {
			closeGently(client)
		}
		return
	}
	p.tunnel(client, target, func(failure error) error {
		if failure != nil {
			return writeError(client, failure)
		}
		_, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
		return err
	})
}

func (p *Proxy) readConnect(client *clientConn) (netrule.Target, error) {
	limited := &io.LimitedReader{R: client.reader, N: maxHeader}
	request, err := http.ReadRequest(unbuffered(limited))
	if err != nil && limited.N == 0 {
		return netrule.Target{}, errHeaderTooLarge
	}
	if err != nil {
		return netrule.Target{}, errNotConnect
	}
	return p.targetOf(request, client.from, request.RequestURI)
}

// unbuffered returns the kind of reader that net/http wants, but one that takes a byte at a time and so never reads
// ahead. What follows a CONNECT request or its response belongs to the tunnel.
func unbuffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(oneByteReader{r}, 16) }

type oneByteReader struct{ io.Reader }

func (r oneByteReader) Read(data []byte) (int, error) { return r.Reader.Read(data[:min(1, len(data))]) }

// servePlain serves a request for an http:// URL.
func (p *Proxy) servePlain(w http.ResponseWriter, r *http.Request, from caller) {
	if r.URL.Scheme != "http" {
		failRequest(w, errNotProxied)
		return
	}
	target, err := p.targetOf(r, from, HostPort(r.URL))
	if err != nil {
		failRequest(w, err)
		return
	}
	f, err := p.open(r.Context(), from, target, "http")
	if err != nil {
		failRequest(w, err)
		return
	}
	defer f.close()
	f.forward(w, r.WithContext(f.ctx), "http")
}

// maxStreams is how many requests a client may have under way on one HTTP/2 connection.
const maxStreams = 100

// serveHTTP handles the requests on one connection, and returns when that is closed.
func serveHTTP(ctx context.Context, conn net.Conn, http2 bool, handler http.HandlerFunc) {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	// If the connection has TLS, that has been taken off already, as far as this server can tell.
	protocols.SetUnencryptedHTTP2(http2)
	server := http.Server{
		Handler:                      handler,
		ErrorLog:                     silent,
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout:            headerTimeout,
		IdleTimeout:                  maxIdle,
		MaxHeaderBytes:               maxHeader,
		DisableGeneralOptionsHandler: true,
		Protocols:                    &protocols,
		HTTP2:                        &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
	}
	unlimitWait(conn)
	// Serve always ends with an error, which here says that the connection is closed.
	_ = server.Serve(&singleListener{Conn: conn, closed: make(chan struct{})})
}

// singleListener is a connection, and also a listener that accepts just that one. An http.Server needs a listener.
type singleListener struct {
	net.Conn

	accepted  bool
	closed    chan struct{}
	closeOnce sync.Once
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.closed
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l, nil
}

func (l *singleListener) Addr() net.Addr { return l.LocalAddr() }

func (l *singleListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return l.Conn.Close()
}
