//go:build manual

package main

import (
	"os"

	"boxenv/internal/session/failure"

	"github.com/spf13/cobra/doc"
)

// With this tag, the program writes its manual pages into the folder that it is given. The real one stays small.
func init() {
	root := rootCommand()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "boxenv"}, os.Args[1]); err != nil {
		failure.Warn(user, err)
		os.Exit(1)
	}
	os.Exit(0)
}
