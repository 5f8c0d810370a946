package keys

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"boxenv/internal/base/store"
)

// This file undoes what a keyring with a blank password has done to an item of an earlier release; see isSafe.

// GarbledError reports a key that the keyring may have changed before boxenv could protect it.
type GarbledError struct {
	Name string
	// Shared reports that the key is in the Shared vault.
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

// unescape is what the keyring does to a secret when it reads its file. With a newer GLib, it blanks the whole secret
// instead if that has any other escape.
func unescape(secret string) string {
	return strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\s`, " ").Replace(secret)
}

// restore returns the item that an earlier boxenv stored. It is given the secret that the keyring has now, and what the
// keyring's plain file has, or nil if there is no such file. It marks each key that has more than one reading as
// Garbled. An item that has no reading at all stays as it is, and reading the keys reports it.
func restore(secret string, saved *savedSecret) ([]byte, error) {
	// The file is a step closer to the original, unless a line break has cut its line short.
	if saved != nil && (secret == "" || secret == unescape(saved.text)) {
		secret = saved.text
	}

	if !json.Valid([]byte(secret)) {
		return escapeAgain(secret)
	}

	// A keyring without a plain file changes nothing. Nor has one that has not written its file since it got the item.
	if saved == nil || saved.untouched && secret == saved.text {
		return []byte(secret), nil
	}

	// The file has been written since, with or without an unescaping in between.
	all, version, err := decodeWithVersion([]byte(secret))
	if err != nil {
		return []byte(secret), nil //nolint:nilerr // Reading the keys reports it.
	}

	asWritten, err := encodeAs(version, all)
	if err != nil {
		return nil, err
	}
	if string(asWritten) != secret {
		// It has an escape that boxenv does not write, so it has been unescaped.
		return escapeAgain(secret)
	}

	// Nothing shows whether it has, so any key with a character that JSON escapes with a letter has two readings.
	return markGarbled(all, regexp.MustCompile(`[\\\n\r\t\x08\f]`))
}

// encodeAs returns the item that a release which wrote the given format would have stored.
func encodeAs(version int, all map[string]Key) ([]byte, error) {
	if version == valuesVersion {
		return store.EncodeJSON(version, Values(all))
	}

	return store.EncodeJSON(version, all)
}

// escapeAgain undoes one unescape.
func escapeAgain(secret string) ([]byte, error) {
	// The first two alternatives are the escapes of boxenv's JSON that unescape leaves alone. They stay.
	escapes := regexp.MustCompile(`\\"|\\u(00[01][0-9a-f]|003[ce]|0026|202[89])|[\\\n\r\t]`)
	replacements := map[string]string{`\`: `\\`, "\n": `\n`, "\r": `\r`, "\t": `\t`}

	item := escapes.ReplaceAllStringFunc(secret, func(found string) string {
		return cmp.Or(replacements[found], found)
	})

	// A backslash before b or f could also have been a backspace or a form feed.
	ambiguous := `\\[bf]`

	if !json.Valid([]byte(item)) {
		// A backslash at the end of a value now reads as an escaped quote, so it is doubled where a value could end.
		item = regexp.MustCompile(`\\"(,"|\},"|\}+$)`).ReplaceAllString(item, `\\"$1`)
		ambiguous += `|\\$`
	}

	all, err := decode([]byte(item))
	if err != nil {
		return []byte(secret), nil //nolint:nilerr // Reading the keys reports it.
	}

	return markGarbled(all, regexp.MustCompile(ambiguous))
}

// markGarbled encodes the keys, and marks those whose text matches ambiguous.
func markGarbled(all map[string]Key, ambiguous *regexp.Regexp) ([]byte, error) {
	for name, key := range all {
		key.Garbled = ambiguous.MatchString(key.Value + key.Command)
		all[name] = key
	}

	return encode(all)
}
