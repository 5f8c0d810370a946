package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const development = "development"

// version is set by install.sh and `make dist`.
var version = development

// describeBuild returns the version, or for a plain `go build`, the commit that Go has recorded.
func describeBuild() string {
	if version != development {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return version
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%.7s", setting.Value)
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
			user.Print("boxenv " + describeBuild() + " (" + runtime.Version() + ", " + runtime.GOARCH + ")")
		},
	}
}
