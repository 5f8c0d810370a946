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
	return withRunFlags(&options, &cobra.Command{
		Use:   "shell",
		Short: "Run your shell in this project's box",
		Args:  cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			return run(ctx, s, options, []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")})
		}),
	})
}
