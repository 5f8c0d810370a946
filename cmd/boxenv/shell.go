package main

import (
	"cmp"
	"context"
	"os"

	"boxenv/internal/session"

	"github.com/spf13/cobra"
)

func shellCommand() *cobra.Command {
	var options session.Request
	var running string
	cmd := withRunFlags(&options, &cobra.Command{
		Use:   "shell",
		Short: "Run your shell in a new box for this project, or in a running one",
		Long: `Run your shell in a new box for this project. With --run, open it in a box that is
running: it then has that run's files, variables, network and limits, and ends with it.`,
		Args: cobra.NoArgs,
	})
	cmd.RunE = inSession(func(ctx context.Context, s *session.Session, _ []string) error {
		shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
		if cmd.Flags().Changed("run") {
			status, err := s.Runs().Visit(running, shell, s.Host.Dir)
			return exitWith(status, err)
		}
		return run(ctx, s, options, []string{shell})
	})
	cmd.Flags().StringVar(&running, "run", "", "the run whose box to enter; \"boxenv list\" shows the IDs")
	for _, other := range []string{"on-dirty", "net", "draft", "read", "write", "port"} {
		cmd.MarkFlagsMutuallyExclusive("run", other)
	}
	completeRunFlag(cmd, runningRuns)
	return cmd
}
