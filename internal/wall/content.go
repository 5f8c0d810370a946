package wall

import (
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"os"
	"strconv"

	"software.sslmate.com/src/go-pkcs12"

	"boxenv/internal/plan"
)

// Content returns what a file of a plan holds.
func Content(m plan.Mount) ([]byte, error) {
	if m.Kind != plan.File || m.Source == "" {
		return m.Data, nil
	}
	start, err := os.ReadFile(m.Source)
	if m.Cookies != "" {
		return cookiesOf(start, m.Cookies[1:]), err
	}
	if m.TrustStore && err == nil {
		return trustStore(append(start, m.Data...))
	}
	return append(start, m.Data...), err
}

// trustStore returns a bundle's certificates as Java reads them.
func trustStore(bundle []byte) ([]byte, error) {
	var entries []pkcs12.TrustStoreEntry
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" { // Java keeps only one certificate under each name.
			entries = append(entries, pkcs12.TrustStoreEntry{Cert: &x509.Certificate{Raw: block.Bytes}, FriendlyName: strconv.Itoa(len(entries))})
		}
	}
	return pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
}

// cookiesOf returns the entries of an X authority file for one local display, rewritten
// to hold for any host and number, since a box has others.
func cookiesOf(file []byte, display string) []byte {
	const local, wild = 256, 0xffff
	var kept []byte
	for len(file) >= 2 {
		// An entry is a family, then address, display, method and cookie, each after its length.
		family := binary.BigEndian.Uint16(file)
		file = file[2:]
		var fields [4][]byte
		for i := range fields {
			if len(file) < 2 || len(file) < 2+int(binary.BigEndian.Uint16(file)) {
				return kept
			}
			size := 2 + int(binary.BigEndian.Uint16(file))
			fields[i], file = file[:size], file[size:]
		}
		if number := string(fields[1][2:]); (family == local || family == wild) && (number == display || number == "") {
			kept = append(append(append(kept, 0xff, 0xff, 0, 0, 0, 0), fields[2]...), fields[3]...)
		}
	}
	return kept
}
