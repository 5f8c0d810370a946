package main

import (
	"context"

	"boxenv/internal/session"
	"boxenv/internal/setup/clean"
	"boxenv/internal/setup/enrol"

	"github.com/spf13/cobra"
)

func deinitCommand() *cobra.Command {
	var all, purge, yes bool
	cmd := &cobra.Command{
		Use:   "deinit",
		Short: "Undo init, here or everywhere",
		Long: `Undo init. The project's keys and its agents' history are kept, unless you add
--purge, which lists what it would delete and asks first. To remove boxenv, run
"boxenv deinit --all --purge" before you uninstall the program.`,
		Args: cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			switch {
			case purge:
				return clean.Purge(ctx, s, all, yes)
			case all:
				return enrol.DeinitAll(ctx, s)
			}
			return enrol.Deinit(ctx, s)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "every project, from any folder")
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete keys, checkpoints, drafts, held files and history")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
