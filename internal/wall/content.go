package wall

import (
	"bytes"
	"encoding/pem"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
)

// Contents works out what the files of one plan contain. It reads each source only once, since the host's bundle of
// CA certificates is large, and is the source of two files.
type Contents map[sourceAndSuffix][]byte

type sourceAndSuffix struct {
	source, suffix string
}

// Of returns the content of a mount's file. For a mount of another kind, it returns the mount's Data.
func (c Contents) Of(m plan.Mount) ([]byte, error) {
	if m.Kind != plan.File {
		return m.Data, nil
	}

	content := m.Data
	if m.Source != "" {
		var err error
		content, err = c.fromSource(m)
		if err != nil {
			return nil, err
		}
	}
	if m.TrustStore {
		return trustStore(content), nil
	}
	return content, nil
}

// fromSource returns the host's file followed by the mount's Data, or for an X authority file only a part of that.
func (c Contents) fromSource(m plan.Mount) ([]byte, error) {
	key := sourceAndSuffix{source: m.Source, suffix: string(m.Data)}
	whole, known := c[key]
	if !known {
		var err error
		whole, err = readWithSuffix(m.Source, m.Data)
		if err != nil {
			return nil, err
		}
		c[key] = whole
	}

	if m.Cookies != "" {
		// Cookies names a display as DISPLAY does, with a colon before its number.
		return cookiesOf(whole, m.Cookies[1:]), nil
	}
	return whole, nil
}

// readWithSuffix returns the content of the file at a canonical path, and then suffix. It follows no link, and does
// not wait for a pipe to be opened, since another box may have replaced the file.
func readWithSuffix(path string, suffix []byte) ([]byte, error) {
	file, err := hostfs.OpenCanonical(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	// With this much room, the buffer never has to be copied.
	room := int(hostfs.StampOfTarget(path).Size) + len(suffix) + bytes.MinRead
	content := bytes.NewBuffer(make([]byte, 0, room))
	if _, err := content.ReadFrom(file); err != nil {
		return nil, err
	}
	return append(content.Bytes(), suffix...), nil
}

// trustStore returns the certificates of a PEM bundle in Java's own format. Java also reads PKCS #12, but that would
// take three times as long to write.
func trustStore(bundle []byte) []byte {
	store := keystore.New()

	rest := bundle
	for number := 1; ; number++ {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			break
		}
		if block.Type != "CERTIFICATE" {
			continue
		}

		// Each certificate needs a name of its own. The store refuses only one that is empty.
		_ = store.SetTrustedCertificateEntry(strconv.Itoa(number), keystore.TrustedCertificateEntry{
			CreationTime: time.Now(),
			Certificate:  keystore.Certificate{Type: "X.509", Content: block.Bytes},
		})
	}

	// Writing to a buffer cannot fail.
	out := bytes.NewBuffer(make([]byte, 0, len(bundle)))
	_ = store.Store(out, nil)
	return out.Bytes()
}
