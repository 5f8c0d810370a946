package wall

import (
	"bytes"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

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

// trustStore returns a bundle's certificates as Java reads them. PKCS #12 would take ten times as long to write.
func trustStore(bundle []byte) (_ []byte, err error) {
	store, count := keystore.New(), 0
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if count++; block.Type == "CERTIFICATE" && len(block.Bytes) > 0 { // Java keeps only one certificate under each name.
			entry := keystore.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: keystore.Certificate{Type: "X.509", Content: block.Bytes}}
			err = errors.Join(err, store.SetTrustedCertificateEntry(strconv.Itoa(count), entry))
		}
	}
	out := bytes.NewBuffer(make([]byte, 0, len(bundle)))
	err = errors.Join(err, store.Store(out, nil))
	return out.Bytes(), err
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
