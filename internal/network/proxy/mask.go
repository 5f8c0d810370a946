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

// secrets lists the spellings of keys that must not reach the box.
type secrets [][]byte

// add takes a value as it is, escaped for JSON or a URL, and as it appears at any place in base64.
func (s *secrets) add(value string) {
	s.addSpelling(value)
	s.addSpelling(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value))
	s.addSpelling(strings.ReplaceAll(value, "/", `\/`))
	s.addSpelling(url.QueryEscape(value))

	// Base64 encodes groups of three bytes. Wherever a value lies in longer data, one of these runs of whole groups is
	// encoded in the same way as it is alone.
	const group = 3
	for skipped := range group {
		rest := value[min(skipped, len(value)):]
		wholeGroups := rest[:len(rest)/group*group]
		s.addSpelling(base64.StdEncoding.EncodeToString([]byte(wholeGroups)))
	}
}

func (s *secrets) addSpelling(spelling string) {
	isKnown := slices.ContainsFunc(*s, func(known []byte) bool { return string(known) == spelling })
	if spelling != "" && !isKnown {
		*s = append(*s, []byte(spelling))
	}
}

// mask overwrites each secret with as many stars, so that lengths stay right.
func (s secrets) mask(data []byte) {
	for _, secret := range s {
		rest := data
		for {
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
		for length := min(len(secret)-1, len(data)); length > longest; length-- {
			if bytes.HasPrefix(secret, data[len(data)-length:]) {
				longest = length
			}
		}
	}
	return longest
}

// maskHeader masks the values of a header, and removes a field whose name contains a secret.
func (s secrets) maskHeader(header http.Header) {
	for name, values := range header {
		if s.occurInName(name) {
			delete(header, name)
		}
		for i, value := range values {
			data := []byte(value)
			s.mask(data)
			values[i] = string(data)
		}
	}
}

// occurInName ignores case, since net/http changes that of a field's name.
func (s secrets) occurInName(name string) bool {
	name = strings.ToLower(name)
	for _, secret := range s {
		if strings.Contains(name, strings.ToLower(string(secret))) {
			return true
		}
	}
	return false
}

// masker masks a text that arrives in chunks. It keeps back only what could be the start of a secret.
type masker struct {
	secrets secrets
	// buffer has what the last push returned, followed by what it kept back.
	buffer []byte
	// passed is the length of that first part.
	passed int
}

// push returns what may be passed on now, which is valid until the next push. After the last chunk of a text, that is
// everything.
func (m *masker) push(chunk []byte, isLast bool) []byte {
	keptBack := copy(m.buffer, m.buffer[m.passed:])
	m.buffer = append(m.buffer[:keptBack], chunk...)
	m.secrets.mask(m.buffer)

	m.passed = len(m.buffer)
	if !isLast {
		m.passed -= m.secrets.undecided(m.buffer)
	}
	return m.buffer[:m.passed]
}

// chunkReader is a reader of the chunks that a function returns, whatever their size.
type chunkReader struct {
	// next returns the next chunk, and may use scratch for reading.
	next func(scratch []byte) ([]byte, error)
	// atEnd, if set, is called as soon as next has returned an error.
	atEnd func()

	unread []byte
	err    error
}

func (r *chunkReader) Read(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	// A chunk may be empty, if all that has arrived is being kept back.
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.unread, r.err = r.next(data)
		if r.err != nil && r.atEnd != nil {
			r.atEnd()
		}
	}
	count := copy(data, r.unread)
	r.unread = r.unread[count:]
	if len(r.unread) > 0 {
		return count, nil
	}
	return count, r.err
}

// stream masks a body, and calls atEnd before it reports the end.
func (s secrets) stream(from io.Reader, atEnd func()) io.Reader {
	m := &masker{secrets: s}
	next := func(scratch []byte) ([]byte, error) {
		count, err := from.Read(scratch)
		// Only a true end releases what is kept back. In a body that breaks off, that may be the start of a key.
		isLast := err == io.EOF //nolint:errorlint // A reader reports its true end by this very value.
		return m.push(scratch[:count], isLast), err
	}
	return &chunkReader{next: next, atEnd: atEnd}
}
