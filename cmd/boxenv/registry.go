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
)

func registryKeysCommand() *cobra.Command {
	var options sealOptions
	cmd := keysSubcommand("registry HOST", "Seal your package managers' tokens for a registry, as their settings have them",
		func(ctx context.Context, s *session.Session, place string) error {
			return sealTokens(ctx, s, place, options)
		})
	cmd.Flags().StringSliceVar(&options.hosts, "host", nil, "where the token goes, if your settings give its registry only a name")
	return cmd
}

func sealTokens(ctx context.Context, s *session.Session, place string, options sealOptions) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	if err := options.check(s, ""); err != nil {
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
	for _, token := range tokens {
		if token.Problem != "" {
			err = errors.Join(err, fmt.Errorf("the token for %s in %s cannot be sealed: %s", token.Place(), token.Source, token.Problem))
			continue
		}
		values[token.Key] = token.Value
		if options.hosts == nil && token.Host != "" {
			options.hosts = []string{token.Host}
		} else if options.hosts == nil && stored[token.Key].Hosts != nil {
			options.hosts = stored[token.Key].Hosts
		}
	}
	if len(values) == 0 {
		return err
	}
	// The project's own files may name the host, but a box can write those.
	if options.hosts == nil {
		return ui.WithHint(fmt.Errorf("your own settings do not say where the registry %s is", tokens[0].Name),
			"name its host with --host registry.example.com")
	}
	return errors.Join(storeKeys(s, values, options), err)
}

// tokensFor picks those for a host, which may be typed as a URL, or for a registry's name.
func tokensFor(all []registry.Token, place string) (tokens []registry.Token, _ error) {
	if _, rest, isURL := strings.Cut(place, "//"); isURL {
		place, _, _ = strings.Cut(rest, "/")
	}
	place = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(place)), ":443")
	var places []string
	for _, token := range all {
		if token.Value != "" && token.Place() == place {
			tokens = append(tokens, token)
		} else if token.Value != "" && !slices.Contains(places, token.Place()) {
			places = append(places, token.Place())
		}
	}
	if len(tokens) > 0 {
		return tokens, nil
	}
	err := errors.New("your package managers' settings hold no readable token for that host") // What was typed may be a token.
	if len(places) == 0 {
		return nil, ui.WithHint(err, "log in to the registry on the host first")
	}
	return nil, ui.WithHint(err, "they hold one for "+strings.Join(places, ", "))
}
