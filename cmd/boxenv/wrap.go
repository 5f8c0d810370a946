package main

import (
	"os"

	"boxenv/internal/report"
	"boxenv/internal/session"
	"boxenv/internal/setup"

	"github.com/spf13/cobra"
)

// wrapName is boxenv's second name, for editors that put one program in front of an agent's command.
const wrapName = "boxenv-wrap"

func passThrough(use, short string, do func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use + " COMMAND [ARGUMENT...]", Short: short, DisableFlagParsing: true, Annotations: map[string]string{runsCommand: ""},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == "--" {
				args = args[1:]
			}
			if len(args) == 0 || args[0] == "" || args[0][0] == '-' {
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
		return setup.Become(args)
	}
	s, err := session.New(user, ".")
	if err != nil {
		return err
	}
	if boxed, err := setup.Of(s).Boxes(args[0]); err != nil {
		return err
	} else if !boxed {
		return setup.Become(args)
	}
	s.Describe = report.Inside
	return run(cmd.Context(), s, session.Request{Draft: os.Getenv("BOXENV_DRAFT"), ShowProgram: true}, args)
}
