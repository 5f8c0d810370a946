package main

import (
	"context"

	"boxenv/internal/session"
	"boxenv/internal/setup/doctor"

	"github.com/spf13/cobra"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Try everything that a box needs, and say how to fix what fails",
		Long: `Try everything that a box needs, and say how to fix what fails. In a project,
also list each way in which its box differs from the host: in tool versions,
registries, git's settings, the agents' settings and what is withheld.
The exit status is 1 if boxes cannot run.`,
		Args: cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			healthy, err := doctor.Run(ctx, s)
			if healthy {
				return nil
			}
			return exitWith(1, err)
		}),
	}
}
