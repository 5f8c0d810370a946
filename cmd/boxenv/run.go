package main

import (
	"context"
	"errors"
	"os"

	"boxenv/internal/base/ui"
	"boxenv/internal/session"

	"github.com/spf13/cobra"
)

func run(ctx context.Context, s *session.Session, request session.Request, command []string) error {
	request.Command = command
	result, err := s.Run(ctx, request)
	return exitWith(result.Status, err)
}

// withRunFlags gives a command the flags that describe a run. Whatever follows the first argument is the command's own.
func withRunFlags(o *session.Request, cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{runsCommand: ""}
	cmd.Flags().StringVar(&o.OnDirty, "on-dirty", "",
		"when work is unsaved: ask, read-only, write, draft or refuse (BOXENV_ON_DIRTY)")
	cmd.Flags().StringVar(&o.Net, "net", "", "the network: open, public, allowlist or none (BOXENV_NET)")
	cmd.Flags().StringArrayVar(&o.Read, "read", nil, "let this run read a path; can be repeated (BOXENV_READ)")
	cmd.Flags().StringArrayVar(&o.Write, "write", nil,
		"let this run write a path, if the gate allows; can be repeated (BOXENV_WRITE)")
	cmd.Flags().StringSliceVar(&o.Ports, "port", nil,
		"let this run reach a port of your loopback; can be repeated (BOXENV_PORT)")
	cmd.Flags().StringVar(&o.Wall, "wall", "", "what makes the box: bubblewrap or gvisor (BOXENV_WALL)")
	cmd.Flags().StringVar(&o.On, "on", "", "run on one of the machines in your config, in a draft (BOXENV_ON)")
	cmd.Flags().BoolVarP(&o.Yes, "yes", "y", false, "do not ask; when work is unsaved, run read-only")
	cmd.Flags().StringVar(&o.Draft, "draft", os.Getenv("BOXENV_DRAFT"),
		"keep all writes aside in a new draft, or with --draft=NAME in that one (BOXENV_DRAFT)")
	cmd.Flags().Lookup("draft").NoOptDefVal = session.NewDraft
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runCommand() *cobra.Command {
	var options session.Request
	return withRunFlags(&options, &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command in this project's box",
		Long: `Run a command in this project's box, as the wrappers do for agents.

The exit status is the command's, or 128+n if signal n ended it. It is 125 if
boxenv refused or failed, 126 if the command cannot be run, and 127 if it is not found.`,
		RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
			if len(args) == 0 || args[0] == "" {
				err := errors.New("there is no command to run")
				return ui.WithHint(err, "try `boxenv run -- make test`, or `boxenv shell`")
			}
			return run(ctx, s, options, args)
		}),
	})
}
