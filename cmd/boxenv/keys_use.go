package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/session"
	"boxenv/keys"
)

func useKeyCommand() *cobra.Command {
	var scope keyScope
	return &cobra.Command{
		Use:   "use NAME",
		Short: "Give this project a shared key",
		Args:  oneKeyName,
		RunE:  scope.inProject(useKey),
	}
}

func useKey(_ context.Context, s *session.Session, name string) error {
	err := s.Vault().Use(name)
	if _, missing := errors.AsType[*keys.NotSharedError](err); missing {
		return ui.WithHint(err, "`boxenv keys set "+name+" --shared` stores one")
	}
	if err != nil {
		return err
	}
	user.Say("this project's boxes now get the shared key " + name)
	return nil
}
