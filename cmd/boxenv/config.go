package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/setup/config"
)

type configOptions struct {
	global bool
	file   bool
}

// configVerb is one subcommand of `config`.
type configVerb struct {
	use   string
	short string
	args  cobra.PositionalArgs
	// edits is set if it changes a file.
	edits bool
	do    func(c config.Files, args []string) error
}

var configVerbs = []configVerb{
	{use: "list", short: "Show every setting, and where its value comes from", args: cobra.NoArgs, do: listSettings},
	{use: "get KEY", short: "Print a setting's values, one on each line", args: cobra.ExactArgs(1), do: getSetting},
	{
		use: "set KEY VALUE...", short: "Give a setting a value", args: cobra.MinimumNArgs(2), edits: true,
		do: func(c config.Files, args []string) error { return c.Set(args[0], args[1:]) },
	},
	{
		use: "add KEY VALUE...", short: "Add values to a list", args: cobra.MinimumNArgs(2), edits: true,
		do: func(c config.Files, args []string) error { return c.Add(args[0], args[1:]) },
	},
	{
		use: "rm KEY [VALUE...]", short: "Remove a setting, or values from a list", args: cobra.MinimumNArgs(1),
		edits: true,
		do:    func(c config.Files, args []string) error { return c.Remove(args[0], args[1:]) },
	},
}

func configCommand() *cobra.Command {
	var o configOptions
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show and change settings",
		Long: `Show the settings in effect, or change your own for this project. A change keeps
the file's comments, is refused if runs would then be, and holds from the next run.`,
		Example: `  boxenv config add files.read ~/datasets
  boxenv config set gate.on_dirty draft --global
  boxenv config rm net.allow example.com`,
	}
	for _, verb := range configVerbs {
		cmd.AddCommand(o.subcommand(verb))
	}
	cmd.PersistentFlags().BoolVar(&o.global, "global", false, "use your config for all projects")
	cmd.PersistentFlags().BoolVar(&o.file, "file", false, "use the project's "+policy.FileName)
	cmd.MarkFlagsMutuallyExclusive("global", "file")
	return cmd
}

func (o *configOptions) subcommand(verb configVerb) *cobra.Command {
	return &cobra.Command{
		Use:               verb.use,
		Short:             verb.short,
		ValidArgsFunction: completeSettings,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := verb.args(cmd, args); err != nil {
				return errors.New("usage: boxenv config " + verb.use)
			}
			return nil
		},
		RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
			c, err := config.Open(ctx, s, o.scope(), verb.edits)
			if err != nil {
				return err
			}
			return verb.do(c, args)
		}),
	}
}

// scope returns the file that the flags name, or the zero value if they name none.
func (o *configOptions) scope() policy.Scope {
	var scope policy.Scope
	switch {
	case o.global:
		scope = policy.Global
	case o.file:
		scope = policy.Committed
	}
	return scope
}

// listSettings prints the settings that can be read, even if others cannot.
func listSettings(c config.Files, _ []string) error {
	entries, err := c.Entries()
	if len(entries) == 0 && err == nil {
		user.Say("that file sets nothing")
	}
	for _, entry := range entries {
		user.Print(fmt.Sprintf("%-44s # %s", describeEntry(entry), entry.Origin))
	}
	return err
}

func describeEntry(entry policy.Entry) string {
	// An entry is always of a setting that exists.
	setting, _ := policy.SettingNamed(entry.Setting)
	switch {
	case entry.Withheld:
		return entry.Setting + " is set, and not shown"
	case len(entry.Values) == 0 && !setting.IsList():
		return entry.Setting + " is not set"
	}
	return policy.Line(entry.Setting, entry.Values...)
}

func getSetting(c config.Files, args []string) error {
	setting, err := policy.SettingNamed(args[0])
	if err != nil {
		return ui.WithHint(err, "`boxenv config list` shows them all")
	}
	entries, err := c.Entries()
	if err != nil {
		return err
	}

	// A list may have values from several files.
	isSet := false
	for _, entry := range entries {
		if entry.Setting != setting.Name {
			continue
		}
		if entry.Withheld {
			return fmt.Errorf("%s is set in %s, and is not shown, because it could be a secret", setting.Name,
				entry.Origin)
		}
		if len(entry.Values) == 0 {
			continue
		}
		isSet = true
		for _, value := range entry.Values {
			user.Print(value)
		}
		user.Say("from: " + entry.Origin)
	}
	if !isSet {
		return errors.New(setting.Name + " is not set")
	}
	return nil
}
