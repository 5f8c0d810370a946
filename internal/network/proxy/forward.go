package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
)

// forwarder passes one request on, and its response back.
type forwarder struct {
	flow   *flow
	scheme string
	// sealed is nil unless the flow has sealed keys.
	sealed *exchange
}

// forward sends a request to the flow's target, whatever host the request names, and follows no redirect.
func (f *flow) forward(w http.ResponseWriter, r *http.Request, scheme string) {
	fw := &forwarder{flow: f, scheme: scheme}
	if len(f.seals) > 0 {
		fw.sealed = newExchange(sealsForMethod(f.seals, r.Method), f.proxy.config.Seals)
	}
	// Otherwise the server would stop reading the request once the response has begun. This fails only on a connection
	// that has no such limit to lift.
	_ = http.NewResponseController(w).EnableFullDuplex()

	const flushAtOnce = -1
	reverse := httputil.ReverseProxy{
		Rewrite:       fw.rewrite,
		Transport:     fw,
		ErrorHandler:  fw.fail,
		FlushInterval: flushAtOnce,
		ErrorLog:      silent,
	}
	ctx := context.WithValue(r.Context(), flowKey{}, f)
	reverse.ServeHTTP(w, r.WithContext(ctx))
}

func (fw *forwarder) rewrite(request *httputil.ProxyRequest) {
	out := request.Out
	out.URL.Scheme = fw.scheme
	out.URL.Host = fw.flow.target.String()
	// ReverseProxy has dropped the parameters that Go cannot parse.
	out.URL.RawQuery = request.In.URL.RawQuery
	if out.Body != nil {
		out.Body = countingReader{out.Body, &fw.flow.traffic.Sent}
	}
	if fw.sealed != nil {
		fw.sealed.unseal(out.Header)
	}
}

// RoundTrip sends the request, and counts the bytes of the response.
func (fw *forwarder) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := fw.send(r)
	if err != nil {
		return nil, err
	}
	traffic := &fw.flow.traffic
	received := countingReader{response.Body, &traffic.Received}
	if stream, upgraded := response.Body.(io.ReadWriteCloser); upgraded {
		response.Body = duplex{received, countingWriter{stream, &traffic.Sent}}
	} else {
		response.Body = received
	}
	return response, nil
}

func (fw *forwarder) send(r *http.Request) (*http.Response, error) {
	p := fw.flow.proxy
	if fw.sealed == nil {
		return p.transport.RoundTrip(r)
	}
	transport := p.transportFor(fw.flow.seals, r.ProtoMajor == 2)
	return fw.sealed.roundTrip(transport, r)
}

func (fw *forwarder) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if !isSafeToShow(err) {
		err = errors.New("the server gave no valid answer")
	}
	fw.flow.fail(err)
	failRequest(w, err)
}

// isSafeToShow reports the errors that do not quote what the server has sent, which could contain a sealed key.
func isSafeToShow(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isOwn := errors.AsType[*statusError](err)
	return isNetwork || isUntrusted || isOwn
}

// duplex is the body of a response that has switched protocols, which is written as well as read.
type duplex struct {
	io.ReadCloser
	io.Writer
}

type countingReader struct {
	io.ReadCloser

	count *atomic.Int64
}

func (c countingReader) Read(data []byte) (int, error) {
	n, err := c.ReadCloser.Read(data)
	c.count.Add(int64(n))
	return n, err
}

type countingWriter struct {
	io.Writer

	count *atomic.Int64
}

func (c countingWriter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.count.Add(int64(n))
	return n, err
}
