package standin

import (
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/plan/innerbox"
)

// minSecret is the length from which a value is looked for in other variables.
const minSecret = 8

// environment returns the variables that the program keeps.
func environment(p *innerbox.Program, all []string) []string {
	var secrets []string
	for _, entry := range all {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(p.Withheld, name) && len(value) >= minSecret && !plain.Is(name, value) {
			secrets = append(secrets, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !slices.Contains(p.Keys, name) && (slices.Contains(p.Withheld, name) || plain.NamesASecret(name, value) ||
			slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) }))
	})
}
