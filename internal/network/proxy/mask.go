package proxy

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// secrets are the spellings of keys that must not reach the box.
type secrets [][]byte

// add takes a value as it is, escaped for JSON or a URL, and as it appears at any place in base64.
func (s *secrets) add(value string) {
	forms := []string{value, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value), strings.ReplaceAll(value, "/", `\/`), url.QueryEscape(value)}
	for shift := range 3 {
		aligned := value[min(shift, len(value)):]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(aligned[:len(aligned)/3*3])))
	}
	for _, form := range forms {
		if form != "" && !slices.ContainsFunc(*s, func(known []byte) bool { return string(known) == form }) {
			*s = append(*s, []byte(form))
		}
	}
}

// mask overwrites each secret with as many stars, so that lengths stay right.
func (s secrets) mask(data []byte) {
	for _, secret := range s {
		for rest := data; ; {
			at := bytes.Index(rest, secret)
			if at < 0 {
				break
			}
			copy(rest[at:], bytes.Repeat([]byte{'*'}, len(secret)))
			rest = rest[at+len(secret):]
		}
	}
}

// undecided returns how many bytes at the end of data could be the start of a secret.
func (s secrets) undecided(data []byte) int {
	longest := 0
	for _, secret := range s {
		for n := min(len(secret)-1, len(data)); n > longest; n-- {
			if bytes.HasPrefix(secret, data[len(data)-n:]) {
				longest = n
			}
		}
	}
	return longest
}

func (s secrets) maskHeader(header http.Header) {
	for name, values := range header {
		// A name arrives with its case changed.
		if slices.ContainsFunc(s, func(secret []byte) bool {
			return strings.Contains(strings.ToLower(name), strings.ToLower(string(secret)))
		}) {
			delete(header, name)
		}
		for i, value := range values {
			data := []byte(value)
			s.mask(data)
			values[i] = string(data)
		}
	}
}

// masker masks a text that arrives in pieces. It holds back only what could be the start of a secret.
type masker struct {
	secrets secrets
	buffer  []byte
	passed  int
}

// push returns what may be passed on, which is valid until the next push.
func (m *masker) push(piece []byte, last bool) []byte {
	m.buffer = append(m.buffer[:copy(m.buffer, m.buffer[m.passed:])], piece...)
	m.secrets.mask(m.buffer)
	if m.passed = len(m.buffer); !last {
		m.passed -= m.secrets.undecided(m.buffer)
	}
	return m.buffer[:m.passed]
}

// pieces is a reader of what next returns.
type pieces struct {
	next  func(scratch []byte) ([]byte, error)
	ready []byte
	err   error
}

func (p *pieces) Read(data []byte) (int, error) {
	for len(p.ready) == 0 && p.err == nil && len(data) > 0 {
		p.ready, p.err = p.next(data)
	}
	n := copy(data, p.ready)
	if p.ready = p.ready[n:]; len(p.ready) > 0 {
		return n, nil
	}
	return n, p.err
}

// stream masks a body, and calls atEnd before it reports the end.
func (s secrets) stream(from io.Reader, atEnd func()) io.Reader {
	m := &masker{secrets: s}
	return &pieces{next: func(scratch []byte) ([]byte, error) {
		n, err := from.Read(scratch)
		if err != nil {
			atEnd()
		}
		return m.push(scratch[:n], err == io.EOF), err //nolint:errorlint // Only a true end releases what is held.
	}}
}
