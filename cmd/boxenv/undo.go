package main

import (
	"context"

	"boxenv/internal/session"

	"github.com/spf13/cobra"
)

func undoCommand() *cobra.Command {
	var request session.UndoRequest
	var list bool
	cmd := &cobra.Command{
		Use:   "undo [PATH...]",
		Short: "Put the project back as it was before the last run",
		Long: `Put files, the index, branches and stashes back as they were before the last
run that changed them. With paths, restore only those files. What undo
overwrites is saved first, and "boxenv undo --redo" brings it back.`,
		RunE: inSession(func(ctx context.Context, s *session.Session, paths []string) error {
			if request.Paths = paths; list {
				return listCheckpoints(ctx, s)
			}
			return s.Undo(ctx, request)
		}),
	}
	cmd.Flags().BoolVarP(&request.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&request.Redo, "redo", false, "undo the last undo")
	cmd.Flags().BoolVar(&list, "list", false, "list the checkpoints")
	cmd.Flags().StringVar(&request.Checkpoint, "checkpoint", "", "restore this checkpoint instead")
	cmd.MarkFlagsMutuallyExclusive("redo", "list", "checkpoint")
	return cmd
}

func listCheckpoints(ctx context.Context, s *session.Session) error {
	checkpoints, err := s.OpenCheckpoints(ctx)
	if err != nil {
		return err
	}
	all, err := checkpoints.List()
	for _, c := range all {
		user.Print(c.ID + "  " + c.Time.Format("Jan _2 15:04") + "  before " + c.Label)
	}
	return err
}
