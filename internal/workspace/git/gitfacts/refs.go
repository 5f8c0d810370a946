package gitfacts

import (
	"maps"
	"slices"
	"strings"
)

// Refs maps the full name of each ref to its value. That is a hash, or Symbolic and the name of another ref.
type Refs map[string]string

// Symbolic starts the value of a ref that points to another ref.
const Symbolic = "ref: "

// StashRef is the ref of the stash's newest entry. Its log has the others.
const StashRef = "refs/stash"

// IsSymbolic reports a ref's value that names another ref.
func IsSymbolic(value string) bool { return strings.HasPrefix(value, Symbolic) }

// These are the lengths of a hash in hexadecimal digits.
const (
	SHA1Digits   = 40
	SHA256Digits = 64
)

// IsHash reports the full name of an object, as git writes it.
func IsHash(word string) bool {
	if len(word) != SHA1Digits && len(word) != SHA256Digits {
		return false
	}
	return strings.Trim(word, "0123456789abcdef") == ""
}

// IsZero reports a hash of zeros, by which git means no object.
func IsZero(hash string) bool { return strings.Trim(hash, "0") == "" }

// Under returns the refs whose names start with prefix, without the symbolic ones.
func (refs Refs) Under(prefix string) Refs {
	found := Refs{}
	for name, value := range refs {
		if strings.HasPrefix(name, prefix) && !IsSymbolic(value) {
			found[name] = value
		}
	}
	return found
}

// Hashes returns the objects that the refs point to, once each and sorted.
func (refs Refs) Hashes() []string {
	values := slices.Compact(slices.Sorted(maps.Values(refs)))
	return slices.DeleteFunc(values, IsSymbolic)
}

// Set gives a ref a value, or deletes the ref if value is empty.
func (refs Refs) Set(name, value string) {
	if value == "" {
		delete(refs, name)
		return
	}
	refs[name] = value
}

// With returns a new map with the refs of both. Where both have a ref, it has the value in others.
func (refs Refs) With(others Refs) Refs {
	all := Refs{}
	maps.Copy(all, refs)
	maps.Copy(all, others)
	return all
}

// GobEncode writes each name and each value with a zero byte after it. A launch stores and loads thousands of refs,
// and gob needs five times as long for that many separate strings.
func (refs Refs) GobEncode() ([]byte, error) {
	const usualRef = 80

	data := make([]byte, 0, len(refs)*usualRef)
	for name, value := range refs {
		data = append(data, name...)
		data = append(data, 0)
		data = append(data, value...)
		data = append(data, 0)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (refs *Refs) GobDecode(data []byte) error {
	words := strings.Split(string(data), "\x00")
	*refs = make(Refs, len(words)/2)
	for i := 0; i+1 < len(words); i += 2 {
		(*refs)[words[i]] = words[i+1]
	}
	return nil
}

// Hashes is a list of objects. Like Refs, it is stored as one text.
type Hashes []string

// GobEncode writes the hashes with a space between each two.
func (h Hashes) GobEncode() ([]byte, error) { return []byte(strings.Join(h, " ")), nil }

// GobDecode undoes GobEncode.
func (h *Hashes) GobDecode(data []byte) error {
	if len(data) == 0 {
		*h = nil
		return nil
	}
	*h = strings.Split(string(data), " ")
	return nil
}
