package keys

import (
	"fmt"
	"strings"

	"boxenv/internal/base/store"
)

// Key is a value, and how a box gets it.
type Key struct {
	Value string `json:"value"`
	// Hosts, if there are any, seal the key: a box gets a placeholder, and only these get the value.
	Hosts []string `json:"hosts,omitempty"`
}

// A set of keys is stored as plain values, in format 1, until one is sealed.
// A boxenv that knows no seals then refuses it, and cannot pass that key raw.
const sealedVersion = 2

const minSealed = 8

// SealableText describes the values that are Sealable.
const SealableText = "8 or more printable ASCII characters with no space"

// Sealable reports a value that fits into an HTTP header, and is long enough to be masked in a response.
func Sealable(value string) bool {
	return len(value) >= minSealed && !strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (k Key) checkSeal(name string) error {
	if len(k.Hosts) > 0 && !Sealable(k.Value) {
		return fmt.Errorf("%s cannot be sealed: that takes %s, as in an HTTP header", name, SealableText)
	}
	return nil
}

func encode(all map[string]Key) ([]byte, error) {
	for _, key := range all {
		if len(key.Hosts) > 0 {
			return store.Encode(sealedVersion, all)
		}
	}
	return store.Encode(formatVersion, Values(all))
}

func decode(item []byte) (map[string]Key, error) {
	values, err := store.Decode[map[string]string](formatVersion, item)
	if err != nil {
		return store.Decode[map[string]Key](sealedVersion, item)
	}
	all := map[string]Key{}
	for name, value := range values {
		all[name] = Key{Value: value}
	}
	return all, nil
}

// Values returns the value of each key.
func Values(all map[string]Key) map[string]string {
	values := map[string]string{}
	for name, key := range all {
		values[name] = key.Value
	}
	return values
}
