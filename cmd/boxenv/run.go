package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"boxenv/internal/policy"
)

// newDraft stands for a draft that has no name yet.
const newDraft = "new"

type runOptions struct {
	policy.Flags

	yes         bool
	draft       string
	showProgram bool
}

func (o *runOptions) attach(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{runsCommand: ""}
	cmd.Flags().StringVar(&o.OnDirty, "on-dirty", "", "when work is unsaved: ask, read-only, write, draft or refuse (BOXENV_ON_DIRTY)")
	cmd.Flags().StringVar(&o.Net, "net", "", "the network: open, public, allowlist or none (BOXENV_NET)")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask; when work is unsaved, run read-only")
	cmd.Flags().StringVar(&o.draft, "draft", os.Getenv("BOXENV_DRAFT"), "keep all writes aside in a new draft, or with --draft=NAME in that one (BOXENV_DRAFT)")
	cmd.Flags().Lookup("draft").NoOptDefVal = newDraft
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runCommand() *cobra.Command {
	var options runOptions
	return options.attach(&cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command in this project's box",
		Long: `Run a command in this project's box, as the wrappers do for agents.

The exit status is the command's, or 128+n if signal n ended it. It is 125 if
boxenv refused or failed, 126 if the command cannot be run, and 127 if it is not found.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return withHint(errors.New("there is no command to run"), "try `boxenv run -- make test`, or `boxenv shell`")
			}
			return run(cmd.Context(), options, args)
		},
	})
}
