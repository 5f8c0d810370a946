package main

import (
	"runtime"

	"github.com/spf13/cobra"
)

// version is set when install.sh builds.
var version = "development"

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print boxenv's version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			out("boxenv " + version + " (" + runtime.Version() + ", " + runtime.GOARCH + ")")
		},
	}
}
