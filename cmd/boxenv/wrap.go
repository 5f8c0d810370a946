package main

import (
	"os"
	"strings"

	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"

	"github.com/spf13/cobra"
)

// wrapName is boxenv's second name, for editors that put one program in front of an agent's command.
const wrapName = "boxenv-wrap"

// passThrough returns a command that has no flags, since all its arguments belong to the command that it runs.
func passThrough(use, short string, do runner) *cobra.Command {
	return &cobra.Command{
		Use:                use + " COMMAND [ARGUMENT...]",
		Short:              short,
		DisableFlagParsing: true,
		Annotations:        map[string]string{runsCommand: ""},
		RunE: func(cmd *cobra.Command, args []string) error {
			if firstArg(args) == "--" {
				args = args[1:]
			}
			command := firstArg(args)
			if command == "" || strings.HasPrefix(command, "-") {
				return cmd.Help()
			}
			return do(cmd, args)
		},
	}
}

func wrapCommand() *cobra.Command {
	return passThrough("wrap", "Run a command in a box if this project is enrolled, and as it is otherwise", wrap)
}

// wrap is what the shims call, from any folder.
func wrap(cmd *cobra.Command, args []string) error {
	if session.InBox() {
		return wrappers.Become(args)
	}
	s, err := newSession()
	if err != nil {
		return err
	}
	boxed, err := wrappers.Boxes(s, args[0])
	if err != nil {
		return err
	}
	if !boxed {
		return wrappers.Become(args)
	}
	request := session.Request{Draft: os.Getenv("BOXENV_DRAFT"), ShowProgram: true}
	return run(cmd.Context(), s, request, args)
}
