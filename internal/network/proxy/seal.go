package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"

	"boxenv/internal/network/netrule"
)

// Seal is a key that the box knows only by a placeholder.
type Seal struct {
	Name        string
	Placeholder string
	Value       string
	// Hosts lists the names, with their ports, to which the value may be sent.
	Hosts []netrule.Rule
	// Roots lists the files of further CAs that are trusted for those hosts, and for no other.
	Roots []string

	// onlyToRead is set in a flow from an inner box that may use the key only with GET and HEAD.
	onlyToRead bool
}

func (s Seal) isFor(target netrule.Target) bool {
	return slices.ContainsFunc(s.Hosts, func(host netrule.Rule) bool { return host.Matches(target) })
}

// usableSeals returns the keys that a client within some inner boxes may send to a target.
func usableSeals(all []Seal, inner netrule.Inner, target netrule.Target) []Seal {
	var usable []Seal
	for _, seal := range all {
		may, onlyToRead := inner.MayUse(seal.Name)
		if may && seal.isFor(target) {
			seal.onlyToRead = onlyToRead
			usable = append(usable, seal)
		}
	}
	return usable
}

// sealsForMethod returns those of a flow's keys that a request with this method may use.
func sealsForMethod(seals []Seal, method string) []Seal {
	onlyReads := method == http.MethodGet || method == http.MethodHead
	var usable []Seal
	for _, seal := range seals {
		if onlyReads || !seal.onlyToRead {
			usable = append(usable, seal)
		}
	}
	return usable
}

// intercept ends the client's TLS here, so that its requests can be given the keys.
func (f *flow) intercept(client net.Conn) {
	stop := context.AfterFunc(f.ctx, func() { client.Close() })
	defer stop()

	conn := tls.Server(client, &tls.Config{
		NextProtos:             []string{"h2", "http/1.1"},
		SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return f.proxy.authority.certificateFor(f.target.Name)
		},
	})
	limitWait(conn, headerTimeout)
	if err := conn.Handshake(); err != nil {
		f.fail(errors.New("the client speaks no TLS, or does not trust the certificate for sealed keys"))
		return
	}

	http2 := conn.ConnectionState().NegotiatedProtocol == "h2"
	serveHTTP(f.ctx, conn, http2, func(w http.ResponseWriter, r *http.Request) {
		if !isOrdinaryRequestTo(f.target, r) {
			message := "boxenv: this connection serves only plain requests to " + f.target.String()
			failRequest(w, &statusError{http.StatusMisdirectedRequest, message})
			return
		}
		f.forward(w, r, "https")
	})
}

// isOrdinaryRequestTo reports a request by which a key gets to the target and no further.
func isOrdinaryRequestTo(target netrule.Target, r *http.Request) bool {
	// A front end that serves many sites would hand the key to the one that Host names.
	named, err := netrule.ParseTarget(HostPort(&url.URL{Scheme: "https", Host: r.Host}))
	if err != nil || named != target {
		return false
	}
	// CONNECT and an opaque URL could lead on to another host, and TRACE has the server send the request back.
	return r.Method != http.MethodConnect && r.Method != http.MethodTrace && r.URL.Opaque == ""
}
