package main

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
	"boxenv/internal/project"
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
		Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs), ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(_ *cobra.Command, args []string) error {
			if inBox() {
				return nil
			}
			h, agents, err := writeShims()
			if err == nil {
				_, err = io.WriteString(os.Stdout, h.install().Hook(args[0], agents))
			}
			return err
		},
	}
	cmd.AddCommand(&cobra.Command{Use: "check", Hidden: true, RunE: func(*cobra.Command, []string) error {
		h, agents, err := writeShims()
		definitions, readErr := io.ReadAll(io.LimitReader(os.Stdin, text.MaxFile))
		for _, bypass := range envrc.Bypasses(string(definitions), agents, h.Project.Dirs.Data) {
			say("your alias or function `" + bypass.Name + "` runs " + bypass.Agent + " by its path, WITHOUT a box")
			hint("in your shell's start-up file, have it call plain `" + bypass.Agent + "`, and put that folder on PATH")
		}
		return cmp.Or(err, readErr)
	}})
	return cmd
}

// writeShims works in any folder, and with a config that cannot be read.
func writeShims() (here, []string, error) {
	h, err := locateOnly(func(project.Dirs, string) (project.Project, error) { return project.Project{}, nil })
	if err != nil {
		return h, nil, err
	}
	h.Policy, _ = policy.User(h.Project.Dirs)
	agents, err := h.install().WriteShims(h.Policy.Agents)
	return h, agents, err
}

// secondLayer reports whether this shell has had `boxenv hook`.
func (h here) secondLayer() bool {
	return strings.Contains(":"+h.Host.Env["PATH"]+":", ":"+h.install().Shims()+":")
}
