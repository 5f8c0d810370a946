package wall

import (
	"bytes"
	"encoding/binary"
	"encoding/pem"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
)

// Contents reads the sources of one plan's files. The host's CA bundle is large, and is the source of two.
type Contents map[string][]byte

// Of returns what a file holds, or for a trust store, its certificates.
func (c Contents) Of(m plan.Mount) ([]byte, error) {
	if m.Kind != plan.File || m.Source == "" {
		return m.Data, nil
	}
	key := m.Source + "\x00" + string(m.Data)
	whole, known := c[key]
	if !known {
		file, err := hostfs.OpenCanonical(m.Source, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		content := bytes.NewBuffer(make([]byte, 0, int(hostfs.StampOfTarget(m.Source).Size)+len(m.Data)+bytes.MinRead))
		if _, err := content.ReadFrom(file); err != nil {
			return nil, err
		}
		whole = append(content.Bytes(), m.Data...)
		c[key] = whole
	}
	if m.Cookies != "" {
		return cookiesOf(whole, m.Cookies[1:]), nil
	}
	return whole, nil
}

// TrustStore returns a bundle's certificates as Java reads them. PKCS #12 would take three times as long to write.
func TrustStore(bundle []byte) []byte {
	store, count := keystore.New(), 0
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if count++; block.Type == "CERTIFICATE" { // Java keeps only one certificate under each name.
			entry := keystore.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: keystore.Certificate{Type: "X.509", Content: block.Bytes}}
			_ = store.SetTrustedCertificateEntry(strconv.Itoa(count), entry) // It refuses only an empty one.
		}
	}
	out := bytes.NewBuffer(make([]byte, 0, len(bundle)))
	_ = store.Store(out, nil) // A buffer takes all.
	return out.Bytes()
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
