package keys

import (
	"maps"
	"strings"

	"boxenv/internal/base/store"
)

// These are the formats of a project's item. Only decode knows the earlier ones. An item keeps its format until the
// project's keys next change.
const (
	// valuesVersion has only each key's value.
	valuesVersion = 1
	// sealedVersion has a Key for each name, with only its value and hosts.
	sealedVersion = 2
	// itemVersion has a whole Key for each name. It is the one that is written.
	itemVersion = 3
	// wrappedVersion is a keyring item that contains one of the others, in base64. See wrap.
	wrappedVersion = 4
)

func encode(all map[string]Key) ([]byte, error) { return store.EncodeJSON(itemVersion, all) }

// decode reads an item in any format.
func decode(item []byte) (map[string]Key, error) {
	all, _, err := decodeWithVersion(item)

	return all, err
}

func decodeWithVersion(item []byte) (map[string]Key, int, error) {
	all := map[string]Key{}

	if values, err := store.DecodeJSON[map[string]string](valuesVersion, item); err == nil {
		for name, value := range values {
			all[name] = Key{Value: value}
		}
		return all, valuesVersion, nil
	}

	version := sealedVersion
	stored, err := store.DecodeJSON[map[string]Key](version, item)
	if err != nil {
		version = itemVersion
		stored, err = store.DecodeJSON[map[string]Key](version, item)
	}
	if err != nil {
		return nil, 0, err
	}
	maps.Copy(all, stored)

	return all, version, nil
}

// With a blank password, gnome-keyring keeps a collection in a plain file, with each secret on a line. It writes the
// secret as it is, but unescapes it whenever it reads the file, which is at each login and after most writes. So JSON's
// \n comes back as a line break, and once that is written, nothing in the file can be read any more.
// Leading spaces are lost too, but JSON has none. Labels, attributes and secrets that are not UTF-8 are safe.

// isSafe reports a secret that every keyring gives back as it got it.
func isSafe(secret string) bool { return !strings.ContainsAny(secret, "\\\n\r\t") }

// wrap returns a safe secret that contains item. An item that is safe stays as it is.
func wrap(item []byte) (string, error) {
	if isSafe(string(item)) {
		return string(item), nil
	}

	wrapped, err := store.EncodeJSON(wrappedVersion, item)

	return string(wrapped), err
}

// unwrap undoes wrap. It leaves what it does not know for decode to report.
func unwrap(secret string) []byte {
	item, err := store.DecodeJSON[[]byte](wrappedVersion, []byte(secret))
	if err != nil {
		return []byte(secret)
	}

	return item
}
