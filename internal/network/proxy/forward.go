package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
)

type passageKey struct{}

func passageOf(ctx context.Context) *passage {
	s, _ := ctx.Value(passageKey{}).(*passage)
	return s
}

func (p *Proxy) newTransport() *http.Transport {
	return &http.Transport{
		// Many proxies take a plain request, but refuse a tunnel to port 80.
		Proxy: func(r *http.Request) (*url.URL, error) {
			if r.URL.Scheme == "http" {
				return passageOf(r.Context()).upstream, nil
			}
			return nil, nil
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if s := passageOf(ctx); s.upstream == nil || len(s.seals) > 0 {
				return s.dial(ctx)
			}
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
		},
		TLSClientConfig: &tls.Config{RootCAs: p.config.Roots}, TLSHandshakeTimeout: dialTimeout, DisableCompression: true,
		MaxIdleConns: 64, MaxIdleConnsPerHost: 16, IdleConnTimeout: maxIdle, MaxResponseHeaderBytes: 256 << 10,
	}
}

// forward sends a request to the passage's target, whatever host the request names, and follows no redirect.
func (s *passage) forward(w http.ResponseWriter, r *http.Request, scheme string) {
	var sealed *exchange
	if len(s.seals) > 0 {
		writes := r.Method != http.MethodGet && r.Method != http.MethodHead
		usable := slices.DeleteFunc(slices.Clone(s.seals), func(seal Seal) bool { return seal.onlyToRead && writes })
		sealed = newExchange(usable, s.proxy.config.Seals)
	}
	// Or the server would stop reading the request once the response has begun.
	_ = http.NewResponseController(w).EnableFullDuplex()
	reverse := httputil.ReverseProxy{
		FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Scheme, pr.Out.URL.Host, pr.Out.URL.RawQuery = scheme, s.target.String(), pr.In.URL.RawQuery
			if pr.Out.Body != nil {
				pr.Out.Body = counted{pr.Out.Body, &s.traffic.Sent}
			}
			if sealed != nil {
				sealed.unseal(pr.Out.Header)
			}
		},
		Transport: roundTripper(func(r *http.Request) (response *http.Response, err error) {
			if sealed != nil {
				response, err = sealed.roundTrip(s.proxy.transportFor(s.seals, r.ProtoMajor == 2), r)
			} else {
				response, err = s.proxy.transport.RoundTrip(r)
			}
			if err != nil {
				return nil, err
			}
			if stream, upgraded := response.Body.(io.ReadWriteCloser); upgraded {
				response.Body = duplex{counted{stream, &s.traffic.Received}, countedWriter{stream, &s.traffic.Sent}}
			} else {
				response.Body = counted{response.Body, &s.traffic.Received}
			}
			return response, nil
		}),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			// Other errors may quote what the server sent.
			_, isNetwork := errors.AsType[*net.OpError](err)
			_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
			if _, isOwn := errors.AsType[*problem](err); !isNetwork && !isUntrusted && !isOwn {
				err = errors.New("the server gave no valid answer")
			}
			s.fail(err)
			answerRequest(w, err)
		},
	}
	reverse.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), passageKey{}, s)))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// duplex is the body of a response that has switched protocols.
type duplex struct {
	io.ReadCloser
	io.Writer
}

type counted struct {
	io.ReadCloser

	count *atomic.Int64
}

func (c counted) Read(data []byte) (int, error) {
	n, err := c.ReadCloser.Read(data)
	c.count.Add(int64(n))
	return n, err
}

type countedWriter struct {
	io.Writer

	count *atomic.Int64
}

func (c countedWriter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.count.Add(int64(n))
	return n, err
}
