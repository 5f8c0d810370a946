package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/session"
	"boxenv/internal/setup/move"
)

func moveKeysCommand() *cobra.Command {
	var scope keyScope
	var from string
	cmd := &cobra.Command{
		Use:   "move --from DIR",
		Short: "Take over the keys, and your own settings, from the project that is or was at DIR",
		Args:  exactly(0),
		RunE: scope.inProject(func(_ context.Context, s *session.Session, _ string) error {
			if from == "" {
				return errors.New("name the project's old folder with --from DIR")
			}
			return move.Keys(s, from)
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the project's old folder")
	return cmd
}
