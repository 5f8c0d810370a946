package main

import (
	"context"

	"boxenv/internal/history"
	"boxenv/internal/session"

	"github.com/spf13/cobra"
)

func undoCommand() *cobra.Command {
	var request history.UndoRequest
	var list bool
	cmd := &cobra.Command{
		Use:   "undo [PATH...]",
		Short: "Take back the last run, or any one run",
		Long: `Put files, the index, branches and stashes back as they were before the last
run that is not undone yet. With --run, take back that run alone and keep later
work. With paths, restore only those files. What undo overwrites is saved
first, and "boxenv undo --redo" brings it back.`,
		RunE: inSession(func(ctx context.Context, s *session.Session, paths []string) error {
			h, err := s.OpenHistory(ctx)
			if err != nil {
				return err
			}
			if list {
				return h.ListCheckpoints()
			}
			request.Paths = paths
			return h.Undo(ctx, request)
		}),
	}
	cmd.Flags().BoolVarP(&request.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&request.Redo, "redo", false, "undo the last undo, or with --run, the undo of that run")
	cmd.Flags().BoolVar(&list, "list", false, "list the checkpoints")
	cmd.Flags().StringVar(&request.Checkpoint, "checkpoint", "", "restore this checkpoint instead")
	cmd.Flags().StringVar(&request.Run, "run", "", "take back only this run; \"boxenv log\" shows the IDs")
	cmd.MarkFlagsMutuallyExclusive("redo", "list", "checkpoint")
	cmd.MarkFlagsMutuallyExclusive("run", "list", "checkpoint")
	completeRunFlag(cmd, loggedRuns)
	return cmd
}
