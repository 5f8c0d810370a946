package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/project"
)

func unboxedCommand() *cobra.Command {
	return passThrough("unboxed", "Run an agent WITHOUT a box, this once", func(_ context.Context, args []string) error {
		h, _ := locate(project.Find)
		if h.Host.Self == "" {
			_, err := survey()
			return err
		}
		say("running " + args[0] + " WITHOUT a box, and without this project's keys")
		return h.replaceWith(args)
	})
}
