package gitfacts

import (
	"strings"
)

// GobEncode writes each name and value with a zero byte after it.
func (refs Refs) GobEncode() ([]byte, error) {
	data := make([]byte, 0, len(refs)*80)
	for name, value := range refs {
		data = append(append(append(append(data, name...), 0), value...), 0)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (refs *Refs) GobDecode(data []byte) error {
	words := strings.Split(string(data), "\x00")
	*refs = make(Refs, len(words)/2)
	for i := 1; i < len(words); i += 2 {
		(*refs)[words[i-1]] = words[i]
	}
	return nil
}

// Hashes is a list of objects.
type Hashes []string

// GobEncode writes them with spaces between.
func (h Hashes) GobEncode() ([]byte, error) { return []byte(strings.Join(h, " ")), nil }

// GobDecode undoes GobEncode.
func (h *Hashes) GobDecode(data []byte) error {
	*h = strings.Fields(string(data))
	return nil
}
