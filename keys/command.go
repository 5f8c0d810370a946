package keys

import (
	"errors"
	"slices"
	"strings"

	"boxenv/internal/base/keyrule"
)

// This file is about the keys whose values a command prints. Running the command is the caller's job.

// SetCommand is like SetSealed, for one key whose value a command prints.
func (v Vault) SetCommand(name, command string, hostsFor func(name string, old Key) []string) (map[string]Key, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if keyrule.CheckValue(name, strings.TrimSpace(command)) != nil {
		return nil, errors.New("the command for " + name + " is empty, too long or no text")
	}

	added := map[string]Key{name: {Command: command}}

	return added, v.sealAndStore(added, hostsFor)
}

// Fetched returns the key with the value that its command has printed, less one final line break.
func (k Key) Fetched(name, output string) (Key, error) {
	k.Value = strings.TrimSuffix(strings.TrimSuffix(output, "\n"), "\r")
	if err := keyrule.CheckValue(name, k.Value); err != nil {
		return k, err
	}

	return k, k.checkSeal(name)
}

// maxPrinted bounds a key's Printed, which would grow without end for a command that prints a new token each time.
const maxPrinted = 8

// NotePrinted adds a digest to a key's Printed, and drops the oldest if there are then too many.
func (v Vault) NotePrinted(name, digest string) error {
	return v.update(func(stored map[string]Key) error {
		key, found := stored[name]
		if !found || slices.Contains(key.Printed, digest) {
			return nil
		}

		key.Printed = append(key.Printed, digest)
		if excess := len(key.Printed) - maxPrinted; excess > 0 {
			key.Printed = key.Printed[excess:]
		}
		stored[name] = key

		return nil
	})
}
