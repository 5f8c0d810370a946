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

// certificateLife is how long a certificate is valid, which has to outlast any run.
const certificateLife = 180 * 24 * time.Hour

// authority is one run's CA. Its key exists only in this process, and it can sign only for the sealed hosts.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(seals []Seal) (*authority, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	everyAddress := []*net.IPNet{
		{IP: make(net.IP, net.IPv4len), Mask: make(net.IPMask, net.IPv4len)},
		{IP: make(net.IP, net.IPv6len), Mask: make(net.IPMask, net.IPv6len)},
	}
	template := newTemplate()
	// Each run's name is different, since some TLS libraries find a CA by its name alone.
	template.Subject = pkix.Name{CommonName: "boxenv run " + rand.Text()[:8]}
	template.KeyUsage = x509.KeyUsageCertSign
	template.IsCA = true
	template.MaxPathLenZero = true
	template.PermittedDNSDomains = sealedDomains(seals)
	template.PermittedDNSDomainsCritical = true
	template.ExcludedIPRanges = everyAddress

	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &authority{certificate: certificate, key: key}, nil
}

func sealedDomains(seals []Seal) []string {
	var domains []string
	for _, seal := range seals {
		for _, host := range seal.Hosts {
			domain := strings.TrimPrefix(host.Domain(), ".")
			if !slices.Contains(domains, domain) {
				domains = append(domains, domain)
			}
		}
	}
	return domains
}

// certificateFor makes a certificate for one of the sealed hosts.
func (a *authority) certificateFor(name string) (*tls.Certificate, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	template := newTemplate()
	template.Subject = pkix.Name{Organization: []string{"boxenv"}}
	template.DNSNames = []string{name}
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}

	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, &key.PublicKey, a.key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// newTemplate starts an hour ago, in case a client's clock is behind.
func newTemplate() *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		NotBefore:             now.Add(-time.Hour),
		NotAfter:              now.Add(certificateLife),
		BasicConstraintsValid: true,
	}
}

// Authority returns, as PEM, the certificate that the box has to trust. It is empty without seals.
func (p *Proxy) Authority() []byte {
	if p.authority == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.authority.certificate.Raw})
}
