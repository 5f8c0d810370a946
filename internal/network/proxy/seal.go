package proxy

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"boxenv/internal/network/netrule"
)

// Seal is a key that the box knows only by a placeholder.
type Seal struct {
	Name, Placeholder, Value string
	Hosts                    []netrule.Rule // names, with their ports
	Roots                    []string       // files of CAs that may vouch for those, and for no other host

	onlyToRead bool
}

// transportFor returns what verifies a host with these seals. It speaks HTTP/2 only for a client that does.
func (p *Proxy) transportFor(seals []Seal, http2 bool) *http.Transport {
	var files []string
	for _, seal := range seals {
		files = append(files, seal.Roots...)
	}
	if len(files) == 0 && !http2 {
		return p.transport
	}
	name := fmt.Sprintf("%t %q", http2, files)
	known, ok := p.private.Load(name)
	if !ok {
		transport := p.newTransport()
		if transport.ForceAttemptHTTP2 = http2; len(files) > 0 {
			transport.TLSClientConfig.RootCAs = rootsWith(files)
		}
		known, _ = p.private.LoadOrStore(name, transport)
	}
	return known.(*http.Transport)
}

func rootsWith(files []string) *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range files {
		bundle, _ := os.ReadFile(file) // Without it the host is not verified, and the client is told so.
		roots.AppendCertsFromPEM(bundle)
	}
	return roots
}

func (s Seal) covers(target netrule.Target) bool {
	return slices.ContainsFunc(s.Hosts, func(host netrule.Rule) bool { return host.Matches(target) })
}

// intercept ends the client's TLS here, so that its requests can be given the keys.
func (p *Proxy) intercept(s *passage, client net.Conn) {
	defer context.AfterFunc(s.ctx, func() { client.Close() })()
	conn := tls.Server(client, &tls.Config{
		NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.authority.certificateFor(s.target.Name) },
	})
	_ = conn.SetDeadline(time.Now().Add(headerTimeout))
	if conn.Handshake() != nil {
		s.fail(&problem{message: "the client speaks no TLS, or does not trust the certificate for sealed keys"})
		return
	}
	serveHTTP(s.ctx, conn, conn.ConnectionState().NegotiatedProtocol == "h2", func(w http.ResponseWriter, r *http.Request) {
		// A front end that serves many sites would hand the key to the one that Host names.
		named, err := netrule.ParseTarget(HostPort(&url.URL{Scheme: "https", Host: r.Host}))
		if err != nil || named != s.target || r.Method == http.MethodConnect || r.Method == http.MethodTrace || r.URL.Opaque != "" {
			answerRequest(w, &problem{http.StatusMisdirectedRequest, "boxenv: this connection serves only plain requests to " + s.target.String()})
			return
		}
		s.forward(w, r, "https")
	})
}

// describing are the headers that servers store or act on, and that carry no credential. A key there could come back by another way.
var describing = []string{"Accept", "Content-", "User-Agent", "Origin", "Referer", "Range", "If-", "Forwarded", "X-Forwarded-", "Upgrade", "Connection"}

// exchange is one request to a sealed host, and its response.
type exchange struct {
	seals   []Seal
	secrets secrets
}

// newExchange may use the keys in seals, and masks all of the project's.
func newExchange(seals, all []Seal) *exchange {
	e := &exchange{seals: seals}
	for _, seal := range all {
		e.secrets.add(seal.Value)
	}
	return e
}

func (e *exchange) swap(text string) string {
	for _, seal := range e.seals {
		text = strings.ReplaceAll(text, seal.Placeholder, seal.Value)
	}
	return text
}

// unseal puts the real values into a request's header, and asks for a response that can be searched.
func (e *exchange) unseal(header http.Header) {
	for name, values := range header {
		if slices.ContainsFunc(describing, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		for i, value := range values {
			values[i] = e.swap(value)
			if credentials, ok := credentialsIn(value); ok && e.swap(credentials) != credentials {
				values[i] = basicAuth(e.swap(credentials))
			}
		}
	}
	encoding := "identity"
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") && header.Get("Range") == "" {
		encoding = "gzip"
	}
	header.Set("Accept-Encoding", encoding)
	header.Del("Sec-Websocket-Extensions")
	header.Del("Grpc-Accept-Encoding")
	if !strings.EqualFold(header.Get("Upgrade"), "websocket") {
		header.Del("Upgrade")
		header.Del("Connection")
	}
}

var errEncoded = &problem{http.StatusBadGateway, "boxenv: the response is in an encoding that cannot be searched for a sealed key"}

// roundTrip returns the response with every key masked.
func (e *exchange) roundTrip(transport http.RoundTripper, r *http.Request) (*http.Response, error) {
	// This runs before the hook that passes an interim response on.
	response, err := transport.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			e.secrets.maskHeader(http.Header(header))
			return nil
		},
	})))
	if err != nil {
		return nil, err
	}
	e.secrets.maskHeader(response.Header)
	body := response.Body
	if stream, upgraded := body.(io.ReadWriteCloser); upgraded {
		response.Body = duplex{readCloser{e.secrets.frames(stream), stream}, stream}
		if response.Header.Get("Sec-Websocket-Extensions") != "" {
			err = errEncoded
		}
	} else {
		var content io.Reader
		content, err = decode(response)
		masked := e.secrets.stream
		if isGRPC(response.Header) {
			masked = e.secrets.messages
			deferStatus(response)
		}
		// The transport fills in trailers, on this very response, when the body ends.
		response.Body = readCloser{masked(content, func() { e.secrets.maskHeader(response.Trailer) }), body}
		e.secrets.maskHeader(response.Trailer)
	}
	if err != nil {
		body.Close()
		return nil, errEncoded
	}
	return response, nil
}

func decode(response *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	if encoding == "" || encoding == "identity" || response.Body == http.NoBody {
		return response.Body, nil
	}
	if encoding != "gzip" {
		return nil, errEncoded
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	return gzip.NewReader(response.Body)
}

type readCloser struct {
	io.Reader
	io.Closer
}
