package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/gate"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/text"
)

type runOptions struct {
	policy.Flags

	yes bool
}

func (o *runOptions) attach(cmd *cobra.Command) *cobra.Command {
	cmd.Annotations = map[string]string{runsCommand: ""}
	cmd.Flags().StringVar(&o.OnDirty, "on-dirty", "", "when work is unsaved: ask, read-only, write or refuse (BOXENV_ON_DIRTY)")
	cmd.Flags().StringVar(&o.Net, "net", "", "the network: open or none (BOXENV_NET)")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask; when work is unsaved, run read-only")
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

func shellCommand() *cobra.Command {
	var options runOptions
	return options.attach(&cobra.Command{
		Use:   "shell",
		Short: "Run your shell in this project's box",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(cmd.Context(), options, []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")})
		},
	})
}

func run(ctx context.Context, options runOptions, command []string) error {
	h, err := open(options.Flags)
	if err != nil {
		return err
	}
	bubblewrap, err := h.program("bwrap")
	if err := cmp.Or(err, h.checkSelf()); err != nil {
		return err
	}
	var values map[string]string
	loaded := make(chan error, 1)
	go func() {
		var err error
		values, err = vaultOf(h.Project).Load()
		loaded <- err
	}()
	facts := h.inspect(ctx)
	if err := <-loaded; err != nil {
		return err
	}
	verdict := gate.Judge(facts)
	request := plan.Run{
		Command: command, Writable: verdict.Clean, Git: facts, Controls: facts.Controls(h.Project.Dirs.Home),
		Keys: slices.Sorted(maps.Keys(values)),
	}
	// Planning comes first, so that nobody answers a question about a run that cannot happen.
	p, err := plan.Build(h.Setting, request)
	if err != nil {
		return err
	}
	if !verdict.Clean {
		if request.Writable, err = onDirty(h.Policy.OnDirty, verdict, !options.yes && !h.isQuick(command)); err != nil {
			return err
		}
		if request.Writable {
			if p, err = plan.Build(h.Setting, request); err != nil {
				return err
			}
		}
	}
	status, err := launch.Launch{
		Bwrap: bubblewrap, Project: h.Project, Plan: p, Keys: values, Terminal: interactive(), Warn: printError,
		Ready: func() { h.announce(request, verdict, p) },
	}.Run()
	return cmp.Or[error](err, exitError(status))
}

// isQuick reports a call such as `claude --version`, which must never stop to ask.
func (h here) isQuick(command []string) bool {
	quick := h.Policy.Profiles.Agents[filepath.Base(command[0])].Quick
	return len(command) > 1 && (slices.Contains(quick, command[1]) || slices.Contains(quick, command[len(command)-1]))
}

// onDirty says what is unsaved, and returns whether the run may write all the same.
func onDirty(choice policy.OnDirty, verdict gate.Verdict, mayAsk bool) (bool, error) {
	for _, reason := range verdict.Reasons {
		say(reason.Summary)
		for _, item := range items(reason) {
			detail(item)
		}
		if choice != policy.Write {
			hint(reason.Hint)
		}
	}
	switch {
	case choice == policy.Refuse:
		return false, errors.New(`not running, because on_dirty is "refuse"`)
	case choice != policy.Ask || !mayAsk || !interactive():
		return choice == policy.Write, nil
	}
	key, err := keypress("[r] read-only (Enter)  [w] write, and risk that work  [q] quit", "rwq")
	if key == 'q' || errors.Is(err, errInterrupted) {
		return false, errors.New("not running")
	}
	return key == 'w', err
}

const missingConfig = policy.FileName + " is gone, so its rules do not apply; restore it, or accept that with `boxenv allow`"

// announce prints the launch line.
func (h here) announce(request plan.Run, verdict gate.Verdict, p plan.Plan) {
	if h.Policy.Missing {
		say(missingConfig)
	}
	access := "read-only"
	if request.Writable {
		access = "writable"
	}
	why := verdict.Summary
	if request.Writable && !verdict.Clean {
		why = "although " + why
	}
	parts := []string{access + " (" + why + ")", text.Count(len(request.Keys), "key"), "network " + string(h.Policy.Net)}
	if p.BilledKey != "" {
		parts = append(parts, p.BilledKey+" pays, not a subscription")
	}
	if len(p.Hidden) > 0 {
		parts = append(parts, strings.Join(p.Hidden, ", ")+" hidden")
	}
	if h.Policy.SharedHome {
		parts = append(parts, "home shared")
	}
	if request.Writable {
		parts = append(parts, verdict.Notes...)
	}
	for _, agent := range p.Agents {
		for _, name := range agent.Profile.BilledKeys {
			if _, passed := p.Env[name]; agent.Running && !agent.OwnKey && !passed && h.Host.Env[name] != "" {
				parts = append(parts, "your shell's "+name+" stays outside")
			}
		}
	}
	say(strings.Join(parts, " · "))
}
