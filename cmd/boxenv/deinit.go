package main

import (
	"context"

	"boxenv/internal/session"
	"boxenv/internal/setup"

	"github.com/spf13/cobra"
)

func deinitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "deinit",
		Short: "Undo init; the project's keys and its agents' history are kept",
		Args:  cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			return setup.Of(s).Deinit(ctx)
		}),
	}
}
