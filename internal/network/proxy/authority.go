package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"
)

// authority is one run's CA. Its key exists only here, and it can vouch only for the sealed hosts.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(seals []Seal) (*authority, error) {
	var domains []string
	for _, seal := range seals {
		for _, host := range seal.Hosts {
			if domain := strings.TrimPrefix(host.Domain(), "."); !slices.Contains(domains, domain) {
				domains = append(domains, domain)
			}
		}
	}
	a := &authority{}
	root, err := a.issue(&x509.Certificate{
		// Some TLS libraries look a CA up by its name alone.
		Subject: pkix.Name{CommonName: "boxenv run " + rand.Text()[:8]}, KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, MaxPathLenZero: true, PermittedDNSDomains: domains, PermittedDNSDomainsCritical: true,
		ExcludedIPRanges: []*net.IPNet{{IP: make(net.IP, 4), Mask: make(net.IPMask, 4)}, {IP: make(net.IP, 16), Mask: make(net.IPMask, 16)}},
	})
	if err != nil {
		return nil, err
	}
	a.certificate, a.key = root.Leaf, root.PrivateKey.(*ecdsa.PrivateKey)
	return a, nil
}

// certificateFor makes a certificate for one of the sealed hosts.
func (a *authority) certificateFor(name string) (*tls.Certificate, error) {
	return a.issue(&x509.Certificate{
		Subject: pkix.Name{Organization: []string{"boxenv"}}, DNSNames: []string{name},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// issue signs a new key with the authority's, or the first with itself.
func (a *authority) issue(template *x509.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 180), true
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// Authority returns, as PEM, the certificate that the box has to trust. It is empty without seals.
func (p *Proxy) Authority() []byte {
	if p.authority == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.authority.certificate.Raw})
}
