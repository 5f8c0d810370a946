package keys

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"boxenv/internal/base/store"
)

// With a blank password, gnome-keyring keeps a collection in a plain file, and each secret on a line of it. It writes
// the secret as it is, but unescapes it whenever it reads the file, which is at each login and after most writes.
// So JSON's \n comes back as a line break, and once that is written, nothing in the file can be read any more.
// Leading spaces are lost too, but JSON has none. Labels, attributes and secrets that are not UTF-8 are safe.

// wrappedVersion is the format of a keyring item that holds one of an earlier format, in base64.
const wrappedVersion = 4

// isSafe reports a secret that the keyring gives back as it got it.
func isSafe(secret string) bool { return !strings.ContainsAny(secret, "\\\n\r\t") }

// wrap returns a safe secret that holds item. One that is safe stays as it is, so that earlier releases can read it.
func wrap(item []byte) (string, error) {
	if isSafe(string(item)) {
		return string(item), nil
	}
	wrapped, err := store.EncodeJSON(wrappedVersion, item)
	return string(wrapped), err
}

// unwrap undoes wrap. What it does not know, it leaves for decode to report.
func unwrap(secret string) []byte {
	item, err := store.DecodeJSON[[]byte](wrappedVersion, []byte(secret))
	if err != nil {
		return []byte(secret)
	}
	return item
}

// GarbledError reports a key that the keyring may have changed before boxenv could protect it.
type GarbledError struct {
	Name   string
	Shared bool
}

func (e *GarbledError) Error() string {
	name := e.Name
	if e.Shared {
		name += " --shared"
	}
	return "your keyring has a blank password, and may have changed the backslashes and line breaks in " + e.Name +
		"; check it with `boxenv keys get " + name + "`, and store it again with `boxenv keys set " + name + "`"
}

// unescape is what the keyring does to a secret when it reads its file. With a newer GLib, it drops
// the whole secret instead if that has any other escape.
var unescape = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\s`, " ").Replace

// restore returns the item that an earlier boxenv stored, given the secret that the keyring has now and what its plain
// file says, if it has one. It marks each key that has more than one reading. An item that has none stays as it is.
func restore(secret string, saved *savedSecret) ([]byte, error) {
	if saved == nil {
		if json.Valid([]byte(secret)) {
			return []byte(secret), nil
		}
		return escapeAgain(secret)
	}
	// The file is a step closer to the original, unless a line break has cut the line short.
	if secret == "" || secret == unescape(saved.text) {
		secret = saved.text
	}
	if !json.Valid([]byte(secret)) {
		return escapeAgain(secret)
	}
	if saved.untouched && secret == saved.text {
		return []byte(secret), nil
	}
	// The file has been written since, with or without a reading in between.
	all, err := decode([]byte(secret))
	if err != nil {
		return []byte(secret), nil //nolint:nilerr // Reading the keys reports it.
	}
	encoded, err := encode(all)
	if err != nil {
		return nil, err
	}
	if string(encoded) != secret {
		return escapeAgain(secret) // It has an escape that boxenv does not write, so it has been unescaped.
	}
	return markGarbled(all, regexp.MustCompile(`[\\\n\r\t\x08\f]`))
}

// escapeAgain undoes one unescape.
func escapeAgain(secret string) ([]byte, error) {
	// The first two alternatives are the escapes of boxenv's JSON that unescape leaves alone. They stay.
	escapes := regexp.MustCompile(`\\"|\\u(00[01][0-9a-f]|003[ce]|0026|202[89])|[\\\n\r\t]`)
	replacements := map[string]string{`\`: `\\`, "\n": `\n`, "\r": `\r`, "\t": `\t`}
	item := escapes.ReplaceAllStringFunc(secret, func(found string) string {
		return cmp.Or(replacements[found], found)
	})
	ambiguous := `\\[bf]` // These could also have been a backspace and a form feed.
	if !json.Valid([]byte(item)) {
		// A backslash at the end of a value looks like an escaped quote.
		item = regexp.MustCompile(`\\"(,"|\},"|\}+$)`).ReplaceAllString(item, `\\"$1`)
		ambiguous += `|\\$`
	}
	all, err := decode([]byte(item))
	if err != nil {
		return []byte(secret), nil //nolint:nilerr // Reading the keys reports it.
	}
	return markGarbled(all, regexp.MustCompile(ambiguous))
}

// markGarbled encodes the keys, and marks those whose text is ambiguous.
func markGarbled(all map[string]Key, ambiguous *regexp.Regexp) ([]byte, error) {
	for name, key := range all {
		key.Garbled = ambiguous.MatchString(key.Value + key.Command)
		all[name] = key
	}
	return encode(all)
}
