package standin

import (
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/plan/innerbox"
)

// minSecretLength is the length from which a withheld value is searched for in other variables. A shorter one would
// turn up there by chance.
const minSecretLength = 8

// environment returns those of the variables in all that a program keeps in its inner box. It keeps the keys that its
// rule names. Of the rest it loses those that are withheld, those whose names mark a secret, and those that contain a
// withheld secret.
func environment(program *innerbox.Program, all []string) []string {
	secrets := withheldSecrets(program, all)

	var kept []string
	for _, entry := range all {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case slices.Contains(program.Keys, name):
			kept = append(kept, entry)
		case slices.Contains(program.Withheld, name), plain.NamesASecret(name, value), containsAny(value, secrets):
			continue
		default:
			kept = append(kept, entry)
		}
	}
	return kept
}

// withheldSecrets returns the values of the withheld variables, apart from those that are short or plainly no secret.
func withheldSecrets(program *innerbox.Program, all []string) []string {
	var secrets []string
	for _, entry := range all {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(program.Withheld, name) && len(value) >= minSecretLength && !plain.Is(name, value) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

func containsAny(value string, secrets []string) bool {
	for _, secret := range secrets {
		if strings.Contains(value, secret) {
			return true
		}
	}
	return false
}
