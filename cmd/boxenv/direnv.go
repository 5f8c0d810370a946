package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup"
)

// direnvCommand runs at every cd into a project, so it touches neither git nor the keyring.
func direnvCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "direnv",
		Short:  "Print the folder of this project's wrappers",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if err := s.Find(ctx, project.Find); err != nil {
				return err
			}
			dir, err := setup.Of(s).RefreshWrappers()
			if err == nil {
				_, err = fmt.Println(dir)
			}
			return err
		}),
	}
}
