package keys

import (
	"fmt"
	"maps"
	"slices"

	"boxenv/internal/base/keyrule"
)

// Key is a value, and how a box gets it.
type Key struct {
	Value string `json:"value"`
	// Hosts, if there are any, seal the key: a box gets a placeholder, and only these hosts get the value.
	Hosts []string `json:"hosts,omitempty"`
	// Command, if there is one, prints the value, which is then not stored.
	Command string `json:"command,omitempty"`
	// Shared marks a key that is kept in the Shared vault. The project's own vault has only this mark.
	Shared bool `json:"shared,omitempty"`
	// Printed lists digests of the latest values that Command has printed for this project, to recognise them by.
	Printed []string `json:"printed,omitempty"`
	// Garbled marks a key that the keyring may have changed. Its Value or Command is only the likeliest reading.
	Garbled bool `json:"garbled,omitempty"`
}

// checkSeal returns an error if the key is sealed, and has a value that cannot be.
func (k Key) checkSeal(name string) error {
	if len(k.Hosts) > 0 && k.Value != "" && !keyrule.Sealable(k.Value) {
		return fmt.Errorf("%s cannot be sealed: that takes %s, as in an HTTP header", name, keyrule.SealableText)
	}

	return nil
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

func sortedNames(all map[string]Key) []string { return slices.Sorted(maps.Keys(all)) }
