package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/session"
)

func netCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "net",
		Short: "Allow or deny a host in this project's running boxes",
		Long: `Change the rules of this project's running boxes. A HOST is example.com,
*.example.com, an address, a CIDR range, any of these with a :port, or a preset
such as @npm. A denial ends the connections that it covers.`,
	}
	cmd.AddCommand(
		changeNetCommand("allow", "Let boxes reach a host"),
		changeNetCommand("deny", "Keep boxes from a host"),
	)
	return cmd
}

func changeNetCommand(verb, short string) *cobra.Command {
	var save bool
	var onlyRun string
	cmd := &cobra.Command{
		Use:   verb + " HOST...",
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: inSession(func(_ context.Context, s *session.Session, hosts []string) error {
			return s.ChangeNet(verb == "allow", hosts, save, onlyRun)
		}),
	}
	cmd.Flags().BoolVar(&save, "save", false, "keep it for later runs, in your own settings for this project")
	cmd.Flags().StringVar(&onlyRun, "run", "", `change only this run; "boxenv list" shows the IDs`)
	cmd.MarkFlagsMutuallyExclusive("save", "run")
	completeRunFlag(cmd, runningRuns)
	return cmd
}
