package patch

import (
	"cmp"
	"slices"

	"boxenv/hooks"
)

// Mask takes the project's keys out of a text.
type Mask func(string) string

// Masking returns the Mask that replaces the value of each of secrets with its name.
func Masking(secrets []hooks.Secret) Mask {
	// A value that contains another has to go first, or the rest of it would be left.
	longestFirst := slices.Clone(secrets)
	slices.SortFunc(longestFirst, func(a, b hooks.Secret) int { return cmp.Compare(b.Length, a.Length) })

	return func(text string) string {
		data := []byte(text)
		for _, secret := range longestFirst {
			data = maskSecret(data, secret)
		}
		return string(data)
	}
}

func maskSecret(data []byte, secret hooks.Secret) []byte {
	var masked []byte
	for {
		at := secret.Index(data)
		if at < 0 {
			return append(masked, data...)
		}
		masked = append(masked, data[:at]...)
		masked = append(masked, "<the value of "+secret.Name+">"...)
		data = data[at+secret.Length:]
	}
}
