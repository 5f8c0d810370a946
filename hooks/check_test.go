package hooks

import (
	"io"
	"strings"
	"testing"
)

func TestSearchEndsWhenNoSecretLoaded(t *testing.T) {
	for value, want := range map[string]struct{ visits, reasons int }{"made-up-secret": {3, 3}, "made-up": {1, 0}} {
		check := Check{Secrets: func() []Secret { return Secrets(map[string]string{"KEY": value}) }}
		visits := 0
		reasons, err := check.search(func(visit func(string, io.Reader) error) error {
			for _, name := range []string{"a", "b", "c"} {
				visits++
				if err := visit(name, strings.NewReader(value)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil || visits != want.visits || len(reasons) != want.reasons {
			t.Errorf("%s: %d visits, %q, %v; want %+v", value, visits, reasons, err, want)
		}
	}
}
