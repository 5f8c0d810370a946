package main

import (
	"context"

	"boxenv/internal/session"
	"boxenv/internal/setup/enrol"

	"github.com/spf13/cobra"
)

func initCommand() *cobra.Command {
	var net string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Enrol this project, so that its agents run in a box",
		Long: `Enrol this project: add one marked block at the end of .envrc, through which
direnv puts the agents' wrappers on PATH, and install the git hooks. A .envrc that
init creates is kept out of git. Running init again changes nothing, and
"boxenv deinit" undoes it.`,
		Args: cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			return enrol.Init(ctx, s, net)
		}),
	}
	cmd.Flags().StringVar(&net, "net", "", "set this project's network: open, public, allowlist or none")
	return cmd
}
