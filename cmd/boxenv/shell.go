package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
)

func shellCommand() *cobra.Command {
	var options runOptions
	return options.attach(&cobra.Command{
		Use:   "shell",
		Short: "Run your shell in this project's box",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), options, []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")})
		},
	})
}
