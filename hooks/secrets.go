package hooks

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"slices"
)

// MinSecret is the length of the shortest value that counts as a secret. A shorter one would match ordinary text.
const MinSecret = 8

// startLength is how many bytes of a value a Secret reveals, so that a search need not hash every position.
const startLength = 4

// Secret is enough to recognise a value without having all of it.
type Secret struct {
	// Name is the name of the key.
	Name string
	// Start has the first few bytes of the value.
	Start []byte
	// Length is the value's length in bytes.
	Length int
	// Sum is the value's SHA-256.
	Sum [sha256.Size]byte
}

// Secrets describes those of values, by name, that are long enough to be secrets.
func Secrets(values map[string]string) []Secret {
	var secrets []Secret
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := []byte(values[name])
		if len(value) < MinSecret {
			continue
		}
		secret := Secret{Name: name, Start: value[:startLength], Length: len(value), Sum: sha256.Sum256(value)}
		secrets = append(secrets, secret)
	}
	return secrets
}

// Index returns the offset at which data first contains the value, or -1.
func (s Secret) Index(data []byte) int {
	from := 0
	for {
		offset := bytes.Index(data[from:], s.Start)
		if offset < 0 {
			return -1
		}
		start := from + offset
		end := start + s.Length
		if end > len(data) {
			return -1
		}
		if sha256.Sum256(data[start:end]) == s.Sum {
			return start
		}
		from = start + 1
	}
}

// chunkSize is how much new content a finder reads at a time.
const chunkSize = 256 << 10

// finder searches content of any size, in a buffer of a fixed size.
type finder struct {
	secrets []Secret
	// overlap is how much of each chunk is searched again with the next, since a value may lie across the two.
	overlap int
	buffer  []byte
}

func newFinder(secrets []Secret) *finder {
	overlap := 0
	for _, secret := range secrets {
		overlap = max(overlap, secret.Length)
	}
	return &finder{secrets: secrets, overlap: overlap, buffer: make([]byte, overlap+chunkSize)}
}

// find returns the names of the secrets that content contains. With an error, it returns those found so far.
func (f *finder) find(content io.Reader) ([]string, error) {
	var names []string
	kept := 0
	for {
		count, err := io.ReadFull(content, f.buffer[kept:])
		chunk := f.buffer[:kept+count]
		for _, secret := range f.secrets {
			if !slices.Contains(names, secret.Name) && secret.Index(chunk) >= 0 {
				names = append(names, secret.Name)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return names, nil
		}
		if err != nil {
			return names, err
		}
		kept = copy(f.buffer, chunk[len(chunk)-f.overlap:])
	}
}
