package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/internal/base/text"
	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
)

func hookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook bash|zsh|fish",
		Short: "Print the shell set-up that boxes agents even where direnv fails",
		Long: `Print shell code with which typing an agent's name in an enrolled project is boxed
or refused, whatever direnv does. Elsewhere the agent runs as before. At the end
of your shell's start-up file, put one of:

  eval "$(boxenv hook bash)"
  eval "$(boxenv hook zsh)"
  boxenv hook fish | source`,
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			// A box's shell may read the same start-up file. It needs no hook, and should not start with an error.
			if session.InBox() {
				return nil
			}
			return inSession(printHook)(cmd, args)
		},
	}
	cmd.AddCommand(&cobra.Command{Use: "check", Hidden: true, RunE: inSession(checkAliases)})
	return cmd
}

func printHook(_ context.Context, s *session.Session, args []string) error {
	agents, err := wrappers.WriteShims(s)
	if err != nil {
		return err
	}
	_, err = io.WriteString(os.Stdout, s.Install().Hook(args[0], agents))
	return err
}

// checkAliases is called by the shell hook at the first prompt, with the shell's aliases and functions as its input.
// After a failure it still warns of what it can.
func checkAliases(_ context.Context, s *session.Session, _ []string) error {
	agents, shimsErr := wrappers.WriteShims(s)
	definitions, readErr := io.ReadAll(io.LimitReader(os.Stdin, text.MaxFile))
	for _, bypass := range envrc.Bypasses(string(definitions), agents, s.Project.Dirs.Data) {
		user.Say("your alias or function `" + bypass.Name + "` runs " + bypass.Agent + " by its path, WITHOUT a box")
		user.Hint("in your shell's start-up file, have it call plain `" + bypass.Agent +
			"`, and put that folder on PATH")
	}
	return errors.Join(shimsErr, readErr)
}
