package hooks

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"slices"
)

// MinSecret is the length below which a value is taken for no secret.
const MinSecret = 8

const startLength = 4

// Secret is enough to recognise a value, without holding it.
type Secret struct {
	Name   string
	Start  []byte
	Length int
	Sum    [sha256.Size]byte
}

// Secrets describes the values that are long enough to be secrets.
func Secrets(values map[string]string) []Secret {
	var secrets []Secret
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := []byte(values[name]); len(value) >= MinSecret {
			secrets = append(secrets, Secret{name, value[:startLength], len(value), sha256.Sum256(value)})
		}
	}
	return secrets
}

// Index returns where data first has the value, or -1.
func (s Secret) Index(data []byte) int {
	for at := 0; ; at++ {
		skip := bytes.Index(data[at:], s.Start)
		if at += skip; skip < 0 || len(data)-at < s.Length {
			return -1
		}
		if sha256.Sum256(data[at:at+s.Length]) == s.Sum {
			return at
		}
	}
}

func (s Secret) in(data []byte) bool { return s.Index(data) >= 0 }

// finder searches content of any size in a buffer of a fixed one.
type finder struct {
	secrets []Secret
	overlap int
	buffer  []byte
}

func newFinder(secrets []Secret) *finder {
	f := &finder{secrets: secrets}
	for _, secret := range secrets {
		f.overlap = max(f.overlap, secret.Length)
	}
	f.buffer = make([]byte, f.overlap+256<<10)
	return f
}

// find returns the names of the secrets that content holds.
func (f *finder) find(content io.Reader) ([]string, error) {
	var names []string
	for kept := 0; ; kept = copy(f.buffer, f.buffer[len(f.buffer)-f.overlap:]) {
		n, err := io.ReadFull(content, f.buffer[kept:])
		for _, secret := range f.secrets {
			if !slices.Contains(names, secret.Name) && secret.in(f.buffer[:kept+n]) {
				names = append(names, secret.Name)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return names, nil
		}
		if err != nil {
			return names, err
		}
	}
}
