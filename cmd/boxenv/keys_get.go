package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"boxenv/internal/session"
	"boxenv/keys"
)

func getKeyCommand() *cobra.Command {
	var scope keyScope
	cmd := &cobra.Command{
		Use:   "get NAME",
		Short: "Print a key's value",
		Args:  oneKeyName,
		RunE:  scope.inProject(scope.get),
	}
	cmd.Flags().BoolVar(&scope.shared, "shared", false, "the shared key, whether or not this project uses it")
	return cmd
}

func (k *keyScope) get(ctx context.Context, s *session.Session, name string) error {
	// An error may be about another key, and then does not keep this one back.
	all, err := k.vault(s).Keys()
	key, exists := all[name]
	if err != nil && key.Value == "" && key.Command == "" {
		return err
	}
	if !exists {
		return k.missing(name)
	}

	if key.Command != "" {
		// A value that may have changed can be shown with a warning, but such a command must not be run.
		if key.Garbled {
			return &keys.GarbledError{Name: name, Shared: key.Shared || k.shared}
		}
		if err := openForKeys(ctx, s); err != nil {
			return err
		}
	}
	if key.Garbled {
		user.Say("the keyring may have changed the backslashes in " + name + "; this is its likeliest value")
	}
	key, err = s.Fetch(ctx, name, key)
	if err != nil {
		return err
	}
	// The value is printed as it is, without the escapes that user.Print would add.
	_, err = fmt.Println(key.Value)
	return err
}
