package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
)

func unboxedCommand() *cobra.Command {
	return passThrough("unboxed", "Run an agent WITHOUT a box, this once", inSession(unboxed))
}

func unboxed(ctx context.Context, s *session.Session, args []string) error {
	// Finding the project also finishes the checks of a killed run, before an agent without a box reads its files.
	if err := s.Find(ctx, project.Find); !errors.Is(err, project.ErrNone) {
		s.Warn(err)
	}
	user.Say("running " + args[0] + " WITHOUT a box, and without this project's keys")
	return wrappers.Become(args)
}
