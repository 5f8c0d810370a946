package runlog

import (
	"fmt"
	"slices"
	"strings"
)

// Match returns the one of ids that the user means by its start, or by its last four characters.
// If none fits, it returns "" and no error.
func Match(ids []string, typed string) (string, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	fitting := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return typed == "" || !strings.HasPrefix(id, typed) && !strings.HasSuffix(id, "-"+typed)
	})
	if len(fitting) > 1 {
		return "", fmt.Errorf("%d runs start with %s", len(fitting), typed)
	}
	return strings.Join(fitting, ""), nil
}
