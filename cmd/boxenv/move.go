package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/session"
	"boxenv/internal/setup/move"
)

func moveCommand() *cobra.Command {
	var from string
	var yes bool
	cmd := &cobra.Command{
		Use:   "move --from DIR",
		Short: "Bring all that is kept for a project, after a rename",
		Long: `Run this in a project or linked worktree that was renamed from DIR. It brings the
keys, approvals, settings, history, checkpoints, drafts, held files and the agents'
sessions, and replaces nothing that is here already. If it is cut short, run it again.`,
		Args: cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if from == "" {
				return errors.New("name the project's old folder with --from DIR")
			}
			return move.Run(ctx, s, from, yes)
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the root folder that the project had")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
