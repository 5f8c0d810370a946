package hooks

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
)

// threeFiles is a repository that has the same content in three new files, and in which nothing is an ancestor.
type threeFiles struct {
	content string
	visits  int
}

func (r *threeFiles) Staged(_ context.Context, visit func(string, io.Reader) error) error {
	for _, name := range []string{"a", "b", "c"} {
		r.visits++
		if err := visit(name, strings.NewReader(r.content)); err != nil {
			return err
		}
	}
	return nil
}

func (r *threeFiles) Outgoing(ctx context.Context, _ string, _, _ []string, visit func(string, io.Reader) error) error {
	return r.Staged(ctx, visit)
}

func (r *threeFiles) Contains(context.Context, string, string) bool { return false }

func checkFor(value string, repository Repository) Check {
	return Check{Repository: repository, Secrets: func() []Secret { return Secrets(map[string]string{"KEY": value}) }}
}

func TestSearchEndsWhenNoSecretLoaded(t *testing.T) {
	for value, want := range map[string]struct{ visits, reasons int }{"made-up-secret": {3, 3}, "made-up": {1, 0}} {
		repository := &threeFiles{content: value}
		reasons, err := checkFor(value, repository).Commit(t.Context())
		if err != nil || repository.visits != want.visits || len(reasons) != want.reasons {
			t.Errorf("%s: %d visits, %q, %v; want %+v", value, repository.visits, reasons, err, want)
		}
	}
}

func TestARefusalSaysWhetherAKeyWouldLeak(t *testing.T) {
	for update, want := range map[string][]bool{
		"(delete) 000 refs/heads/main abc":        {false},
		"refs/heads/main def refs/heads/main abc": {false},
		"refs/heads/new def refs/heads/new 000":   {true, true, true},
	} {
		check := checkFor("made-up-secret", &threeFiles{content: "made-up-secret"})
		check.InBox = true
		refusals, err := check.PushRefusals(t.Context(), "origin", strings.NewReader(update))
		var got []bool
		for _, refusal := range refusals {
			got = append(got, refusal.LeaksKey)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, %v", update, refusals, err)
		}
	}
}
