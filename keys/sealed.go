package keys

import (
	"fmt"

	"boxenv/internal/base/store"
)

// Key is a value, and how a box gets it.
type Key struct {
	Value string `json:"value"`
	// Hosts, if there are any, seal the key: a box gets a placeholder, and only these get the value.
	Hosts []string `json:"hosts,omitempty"`
	// Command, if there is one, prints the value, which is then not stored.
	Command string `json:"command,omitempty"`
	// Shared marks a key that is kept in the Shared vault. The project's own holds only this mark.
	Shared bool `json:"shared,omitempty"`
	// Printed are digests of the command's latest values, by which to know them again. They are the project's own.
	Printed []string `json:"printed,omitempty"`
	// Garbled marks a key that the keyring may have changed. Its Value or Command is only the likeliest reading.
	Garbled bool `json:"garbled,omitempty"`
}

// A set of keys is stored as plain values, in format 1, until one is sealed.
// A boxenv that knows no seals then refuses it, and cannot pass that key raw.
// Likewise, format 3 is for a set with a command or a shared key, which format 2 would take for empty.
const (
	sealedVersion   = 2
	indirectVersion = 3
)

func (k Key) checkSeal(name string) error {
	if len(k.Hosts) > 0 && k.Value != "" && !Sealable(k.Value) {
		return fmt.Errorf("%s cannot be sealed: that takes %s, as in an HTTP header", name, SealableText)
	}
	return nil
}

func encode(all map[string]Key) ([]byte, error) {
	version := formatVersion
	for _, key := range all {
		if key.Command != "" || key.Shared || key.Garbled {
			version = indirectVersion
		} else if len(key.Hosts) > 0 {
			version = max(version, sealedVersion)
		}
	}
	if version > formatVersion {
		return store.Encode(version, all)
	}
	return store.Encode(formatVersion, Values(all))
}

func decode(item []byte) (map[string]Key, error) {
	values, err := store.Decode[map[string]string](formatVersion, item)
	if err != nil {
		if all, err := store.Decode[map[string]Key](sealedVersion, item); err == nil {
			return all, nil
		}
		return store.Decode[map[string]Key](indirectVersion, item)
	}
	all := map[string]Key{}
	for name, value := range values {
		all[name] = Key{Value: value}
	}
	return all, nil
}

// Values returns the value of each key that has one.
func Values(all map[string]Key) map[string]string {
	values := map[string]string{}
	for name, key := range all {
		if key.Value != "" {
			values[name] = key.Value
		}
	}
	return values
}
