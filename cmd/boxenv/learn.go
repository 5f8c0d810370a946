package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/learn"
	"boxenv/internal/session"
)

func learnCommand() *cobra.Command {
	var options session.Request
	cmd := withRunFlags(&options, &cobra.Command{
		Use:   "learn [flags] -- COMMAND [ARGUMENT...]",
		Short: "Find the paths and hosts that a command needs, and grant them",
		Long: `Run a command in the box under strace. If it fails, show the least that would
have let it go on, add that to your own settings for this project once you
agree, and run it again, until it works. It never proposes a credential
store, a socket or your whole home.`,
		Args: cobra.MinimumNArgs(1),
		RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
			options.Command = args
			status, err := learn.Run(ctx, s, options)
			return exitWith(status, err)
		}),
	})
	cmd.Flags().Lookup("yes").Usage = "grant what is proposed without asking; only for a command that you trust"
	return cmd
}
