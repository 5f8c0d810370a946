package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by install.sh and `make dist`.
var version = "development"

// commit falls back on what a plain `go build` records.
func commit() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "development" {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%.7s", setting.Value)
			}
		}
	}
	return version
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print boxenv's version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			user.Print("boxenv " + commit() + " (" + runtime.Version() + ", " + runtime.GOARCH + ")")
		},
	}
}
