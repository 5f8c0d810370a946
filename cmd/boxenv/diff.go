package main

import (
	"context"

	"boxenv/internal/history"
	"boxenv/internal/session"
	"boxenv/internal/workspace/patch"

	"github.com/spf13/cobra"
)

func diffCommand() *cobra.Command {
	var id, run string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "Show what the last run changed",
		Long: "Show how the project differs from the checkpoint before the last run that changed it. " +
			"Your own edits since then show too.\n" +
			"With --run, show only what that run changed, whatever has happened since.",
		RunE: inSession(func(ctx context.Context, s *session.Session, paths []string) error {
			h, err := s.OpenHistory(ctx)
			if err != nil {
				return err
			}
			var list func(patch.Listing) error
			if asJSON {
				list = printJSON
			}
			return h.Diff(ctx, history.UndoRequest{Checkpoint: id, Run: run, Paths: paths}, list)
		}),
	}
	cmd.Flags().StringVar(&id, "checkpoint", "",
		"compare with this checkpoint instead; \"boxenv undo --list\" shows them")
	cmd.Flags().BoolVar(&asJSON, "json", false, "list the first 500 changed files as JSON, without their content")
	cmd.Flags().StringVar(&run, "run", "", "show this run's own changes; \"boxenv log\" shows the IDs")
	cmd.MarkFlagsMutuallyExclusive("checkpoint", "run")
	completeRunFlag(cmd, loggedRuns)
	return cmd
}
