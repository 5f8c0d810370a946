package main

import (
	"context"

	"boxenv/internal/session"
	"boxenv/internal/setup"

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
				return setup.Of(s).Purge(ctx, all, yes)
			case all:
				return setup.Of(s).DeinitAll(ctx)
			}
			return setup.Of(s).Deinit(ctx)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "every project, from any folder")
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete keys, checkpoints, drafts, held files and history")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
