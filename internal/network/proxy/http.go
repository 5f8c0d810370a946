package proxy

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"boxenv/internal/base/text"
	"boxenv/internal/network/netrule"
	"boxenv/internal/runlog"
)

var quiet = log.New(io.Discard, "", 0)

// problem is an answer that the proxy gives by itself.
type problem struct {
	status  int
	message string
}

func (p *problem) Error() string { return p.message }

var errPassword = &problem{http.StatusProxyAuthRequired, "boxenv: this proxy belongs to one box, and needs its password"}

func describe(err error) (status int, message string) {
	status, message = http.StatusBadGateway, "boxenv could not connect: "+err.Error()
	if own, ok := errors.AsType[*problem](err); ok {
		status, message = own.status, own.message
	} else if _, ok := errors.AsType[*Refusal](err); ok {
		status, message = http.StatusForbidden, err.Error()
	}
	return status, text.Printable(message)
}

// answer writes err as a whole response. The message is also its reason phrase,
// which is all that most clients show of a failed CONNECT.
func answer(to io.Writer, err error) error {
	status, message := describe(err)
	challenge := ""
	if status == http.StatusProxyAuthRequired {
		challenge = "Proxy-Authenticate: Basic realm=\"boxenv\"\r\n"
	}
	_, err = fmt.Fprintf(to, "HTTP/1.1 %d %s\r\n%sContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%[2]s\n",
		status, message, challenge, len(message)+1)
	return err
}

func answerRequest(w http.ResponseWriter, err error) {
	if conn, _, hijackErr := http.NewResponseController(w).Hijack(); hijackErr == nil {
		_ = answer(conn, err)
		linger(conn)
		return
	}
	status, message := describe(err) // It is HTTP/2.
	http.Error(w, message, status)
}

// linger closes a connection after reading on for a moment. Unread input would turn the answer into a reset.
func linger(conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.CopyN(io.Discard, conn, 1<<20)
	conn.Close()
}

func basicAuth(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

// credentialsIn undoes basicAuth.
func credentialsIn(header string) (string, bool) {
	scheme, encoded, _ := strings.Cut(header, " ")
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	return string(decoded), err == nil && strings.EqualFold(scheme, "Basic")
}

// admit checks a request's password, and reads its target.
func (p *Proxy) admit(r *http.Request, from caller, hostPort string) (netrule.Target, error) {
	credentials, _ := credentialsIn(r.Header.Get("Proxy-Authorization"))
	if _, password, _ := strings.Cut(credentials, ":"); !p.admits(from, password) {
		return netrule.Target{}, errPassword
	}
	target, err := netrule.ParseTarget(hostPort)
	if err != nil {
		p.logUnreadable(err)
		return target, &problem{http.StatusForbidden, "boxenv refused this host: " + err.Error()}
	}
	return target, nil
}

func (p *Proxy) logUnreadable(err error) {
	p.config.Log(runlog.Event{Kind: runlog.Refused, Host: "(a malformed host)", Reason: err.Error()})
}

func isConnect(reader *bufio.Reader) bool {
	start, _ := reader.Peek(len("CONNECT "))
	return string(start) == "CONNECT "
}

func (p *Proxy) serveConnect(client *buffered) {
	limited := &io.LimitedReader{R: client.reader, N: maxHeader}
	// It is read a byte at a time from the client's buffer, where what follows has to stay.
	r, err := http.ReadRequest(bufio.NewReaderSize(byteWise{limited}, 16))
	var target netrule.Target
	switch {
	case err == nil:
		target, err = p.admit(r, client.from, r.RequestURI)
	case limited.N == 0:
		err = &problem{http.StatusRequestHeaderFieldsTooLarge, "boxenv: the request's header is larger than 32 KiB"}
	default:
		err = &problem{http.StatusBadRequest, "boxenv: this is not a CONNECT request"}
	}
	if err != nil {
		if answer(client, err) == nil && limited.N == 0 {
			linger(client)
		}
		return
	}
	p.tunnel(client, target, func(err error) error {
		if err != nil {
			return answer(client, err)
		}
		_, err = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
		return err
	})
}

func (p *Proxy) servePlain(w http.ResponseWriter, r *http.Request, from caller) {
	target, err := netrule.Target{}, error(&problem{http.StatusBadRequest, "boxenv: this is a proxy; ask it for an http:// URL, or use CONNECT"})
	if r.URL.Scheme == "http" {
		target, err = p.admit(r, from, HostPort(r.URL))
	}
	var s *passage
	if err == nil {
		s, err = p.open(r.Context(), from, target, "http")
	}
	if err != nil {
		answerRequest(w, err)
		return
	}
	defer s.close()
	s.forward(w, r.WithContext(s.ctx), "http")
}

// serveHTTP handles the requests on one connection, and returns when that is closed.
func serveHTTP(ctx context.Context, conn net.Conn, http2 bool, handler http.HandlerFunc) {
	_ = conn.SetDeadline(time.Time{})
	server := http.Server{
		Handler: handler, ErrorLog: quiet, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout, IdleTimeout: maxIdle, MaxHeaderBytes: maxHeader, DisableGeneralOptionsHandler: true,
		Protocols: &http.Protocols{}, HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 100},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(http2) // Its TLS has been taken off.
	_ = server.Serve(&only{Conn: conn, closed: make(chan struct{})})
}

// only is a connection, and a listener that accepts just that one.
type only struct {
	net.Conn

	accepted bool
	closed   chan struct{}
	once     sync.Once
}

func (o *only) Accept() (net.Conn, error) {
	if o.accepted {
		<-o.closed
		return nil, net.ErrClosed
	}
	o.accepted = true
	return o, nil
}

func (o *only) Addr() net.Addr { return o.LocalAddr() }

func (o *only) Close() error {
	o.once.Do(func() { close(o.closed) })
	return o.Conn.Close()
}
