package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/session"
	"boxenv/internal/setup/clean"
)

func cleanCommand() *cobra.Command {
	var yes, gone bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Show what each project takes on disk, and free its caches",
		Long: `Show what boxenv keeps for each project, and then empty the boxes' caches and
what their runs left in /tmp. With --gone, also delete the history, checkpoints
and held files of projects whose folder no longer exists. Keys and drafts are
never removed, and a project with a running box is left alone.`,
		Args: cobra.NoArgs,
		RunE: inSession(func(_ context.Context, s *session.Session, _ []string) error {
			return clean.Run(s, yes, gone)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&gone, "gone", false, "also delete what is kept for projects that no longer exist")
	return cmd
}
