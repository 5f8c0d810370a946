package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/registry"
	"boxenv/internal/session"
	"boxenv/keys"
)

func registryKeysCommand() *cobra.Command {
	var o storeOptions
	cmd := &cobra.Command{
		Use:   "registry HOST",
		Short: "Seal your package managers' tokens for a registry, as their settings have them",
		Args:  exactly(1),
		RunE:  o.inProject(o.sealTokens),
	}
	cmd.Flags().StringSliceVar(&o.hosts, "host", nil,
		"where the token goes, if your settings give its registry only a name")
	return cmd
}

// sealTokens stores those tokens for a registry that can be sealed, and returns an error for the others.
func (o *storeOptions) sealTokens(ctx context.Context, s *session.Session, place string) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	if err := o.checkSealFlags(s, ""); err != nil {
		return err
	}
	stored, err := s.Vault().Keys()
	if err != nil {
		return err
	}
	tokens, err := tokensFor(s.Tokens(slices.Collect(maps.Keys(stored))), place)
	if err != nil {
		return err
	}

	values := map[string]string{}
	var problems []error
	for _, token := range tokens {
		if token.Problem != "" {
			err := fmt.Errorf("the token for %s in %s cannot be sealed: %s", token.Place(), token.Source, token.Problem)
			problems = append(problems, err)
			continue
		}
		values[token.Key] = token.Value
		if o.hosts == nil {
			o.hosts = hostsOfToken(token, stored)
		}
	}
	unsealed := errors.Join(problems...)
	if len(values) == 0 {
		return unsealed
	}
	if o.hosts == nil {
		// The project's own files may name the host, but a box can write those.
		err := fmt.Errorf("your own settings do not say where the registry %s is", tokens[0].Name)
		return ui.WithHint(err, "name its host with --host registry.example.com")
	}
	err = o.storeValues(s, values)
	return errors.Join(err, unsealed)
}

// hostsOfToken returns the host that the user's settings give for a token, or else those that it was sealed for before.
func hostsOfToken(token registry.Token, stored map[string]keys.Key) []string {
	if token.Host != "" {
		return []string{token.Host}
	}
	return stored[token.Key].Hosts
}

// tokensFor picks the tokens for a host, which may be typed as a URL, or for a registry's name.
func tokensFor(all []registry.Token, place string) ([]registry.Token, error) {
	if _, rest, isURL := strings.Cut(place, "//"); isURL {
		place, _, _ = strings.Cut(rest, "/")
	}
	place = strings.ToLower(strings.TrimSpace(place))
	place = strings.TrimSuffix(place, ":443")

	var tokens []registry.Token
	var otherPlaces []string
	for _, token := range all {
		switch {
		case token.Value == "":
		case token.Place() == place:
			tokens = append(tokens, token)
		case !slices.Contains(otherPlaces, token.Place()):
			otherPlaces = append(otherPlaces, token.Place())
		}
	}
	if len(tokens) > 0 {
		return tokens, nil
	}

	// What was typed is not repeated, since it may be a token.
	err := errors.New("your package managers' settings hold no readable token for that host")
	if len(otherPlaces) == 0 {
		return nil, ui.WithHint(err, "log in to the registry on the host first")
	}
	return nil, ui.WithHint(err, "they hold one for "+strings.Join(otherPlaces, ", "))
}
