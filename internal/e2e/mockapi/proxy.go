package mockapi

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"
)

// Server is a Provider on loopback. It is also a proxy that leads every
// HTTPS request to the Provider, whatever the host, and never anywhere else.
type Server struct {
	URL string
	// CA is the certificate that a client has to trust, as PEM.
	CA []byte

	plain, secure *httptest.Server
}

// Certify returns a new CA's certificate as PEM, and a server's config with a certificate from it.
func Certify(names ...string) ([]byte, *tls.Config, error) {
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "mock CA"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, nil, err
	}
	leaf, err := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "mock"}, DNSNames: names,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}, ca)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw}),
		&tls.Config{Certificates: []tls.Certificate{*leaf}}, nil
}

// Start serves p.
func Start(p *Provider) (*Server, error) {
	s := &Server{secure: httptest.NewUnstartedServer(p)}
	var err error
	s.CA, s.secure.TLS, err = Certify("*.anthropic.com", "*.claude.com", "claude.ai", "*.claude.ai", "*.openai.com",
		"chatgpt.com", "*.chatgpt.com", "*.github.com", "github.com", "*.googleapis.com")
	if err != nil {
		return nil, err
	}
	s.secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.secure.StartTLS()
	s.plain = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			s.tunnel(w)
		} else {
			p.ServeHTTP(w, r)
		}
	}))
	s.URL = s.plain.URL
	return s, nil
}

// Close stops the server.
func (s *Server) Close() {
	for _, server := range []*httptest.Server{s.plain, s.secure} {
		server.CloseClientConnections()
		server.Close()
	}
}

func (s *Server) tunnel(w http.ResponseWriter) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	server, err := net.Dial("tcp", s.secure.Listener.Addr().String())
	if err != nil {
		return
	}
	defer server.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

// issue makes a certificate, signed by parent or else by itself.
func issue(template *x509.Certificate, parent *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, &key.PublicKey, parent.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
