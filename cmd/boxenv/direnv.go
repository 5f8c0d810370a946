package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
)

// direnvCommand is what the scripts for direnv call. It runs at every cd into a project, so it touches neither git nor
// the keyring.
func direnvCommand() *cobra.Command {
	var before string
	cmd := &cobra.Command{
		Use:    "direnv",
		Short:  "Print the folder of this project's wrappers",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if before != "" {
				return s.At(s.Host.Tree.Canonical(before)).CheckWorkTree(ctx)
			}
			return printWrappers(ctx, s)
		}),
	}
	cmd.Flags().StringVar(&before, "before", "", "only have the guard check the project of this folder's .envrc")
	return cmd
}

func printWrappers(ctx context.Context, s *session.Session) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	dir, err := wrappers.Refresh(s)
	if err != nil {
		return err
	}
	_, err = fmt.Println(dir)
	return err
}
