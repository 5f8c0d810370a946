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
	for _, sub := range []struct{ verb, short string }{{"allow", "Let boxes reach a host"}, {"deny", "Keep boxes from a host"}} {
		var save bool
		var only string
		change := &cobra.Command{
			Use: sub.verb + " HOST...", Short: sub.short, Args: cobra.MinimumNArgs(1),
			RunE: inSession(func(_ context.Context, s *session.Session, hosts []string) error {
				return s.ChangeNet(sub.verb == "allow", hosts, save, only)
			}),
		}
		change.Flags().BoolVar(&save, "save", false, "keep it for later runs, in your own settings for this project")
		change.Flags().StringVar(&only, "run", "", "change only this run; \"boxenv list\" shows the IDs")
		change.MarkFlagsMutuallyExclusive("save", "run")
		cmd.AddCommand(change)
	}
	return cmd
}
