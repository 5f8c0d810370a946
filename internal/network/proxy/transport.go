package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// flowKey is the key under which a request's context has its flow. That is how a shared transport learns where it may
// connect.
type flowKey struct{}

func flowOf(ctx context.Context) *flow { return ctx.Value(flowKey{}).(*flow) }

// newTransport returns a transport that connects only as each request's flow allows.
func (p *Proxy) newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  upstreamForPlainRequest,
		DialContext:            dialForRequest,
		TLSClientConfig:        &tls.Config{RootCAs: p.config.Roots},
		TLSHandshakeTimeout:    dialTimeout,
		DisableCompression:     true,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        maxIdle,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

// upstreamForPlainRequest hands a request for an http:// URL to the host's proxy as it is. Many proxies take that, but
// refuse a tunnel to port 80.
func upstreamForPlainRequest(r *http.Request) (*url.URL, error) {
	if r.URL.Scheme != "http" {
		return nil, nil
	}
	return flowOf(r.Context()).upstream, nil
}

func dialForRequest(ctx context.Context, network, address string) (net.Conn, error) {
	f := flowOf(ctx)
	isPlainRequest := len(f.seals) == 0
	if isPlainRequest && f.upstream != nil {
		// The address is then that of the host's proxy.
		dialer := net.Dialer{Timeout: dialTimeout}
		return dialer.DialContext(ctx, network, address)
	}
	return f.dial(ctx)
}

// transportKind is what sets a transport for sealed hosts apart from the usual one.
type transportKind struct {
	http2 bool
	// caFiles has the paths of further CAs' files, joined by NULs.
	caFiles string
}

// transportFor returns the transport that verifies a host with these seals. It speaks HTTP/2 only for a client that
// does.
func (p *Proxy) transportFor(seals []Seal, http2 bool) *http.Transport {
	var files []string
	for _, seal := range seals {
		files = append(files, seal.Roots...)
	}
	if len(files) == 0 && !http2 {
		return p.transport
	}

	kind := transportKind{http2: http2, caFiles: strings.Join(files, "\x00")}
	p.mu.Lock()
	transport, exists := p.otherTransports[kind]
	p.mu.Unlock()
	if exists {
		return transport
	}

	// The files are read without the lock, which every connection and every change of the rules needs.
	transport = p.newTransport()
	transport.ForceAttemptHTTP2 = http2
	if len(files) > 0 {
		transport.TLSClientConfig.RootCAs = systemRootsWith(files)
	}
	return p.keepTransport(kind, transport)
}

// keepTransport returns the transport to use for a kind from now on. That is the given one, unless another request
// has made one meanwhile.
func (p *Proxy) keepTransport(kind transportKind, transport *http.Transport) *http.Transport {
	p.mu.Lock()
	defer p.mu.Unlock()

	if earlier, exists := p.otherTransports[kind]; exists {
		return earlier
	}
	p.otherTransports[kind] = transport
	return transport
}

// systemRootsWith leaves out what cannot be read. The host then fails to verify, and the client is told so.
func systemRootsWith(files []string) *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range files {
		if bundle, err := os.ReadFile(file); err == nil {
			roots.AppendCertsFromPEM(bundle)
		}
	}
	return roots
}
