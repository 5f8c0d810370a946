package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/setup"
)

func configCommand() *cobra.Command {
	var global, file bool
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show and change settings",
		Long: `Show the settings in effect, or change your own for this project. A change keeps
the file's comments, is refused if runs would then be, and holds from the next run.`,
		Example: `  boxenv config add files.read ~/datasets
  boxenv config set gate.on_dirty draft --global
  boxenv config rm net.allow example.com`,
	}
	sub := func(use, short string, args cobra.PositionalArgs, toEdit bool, do func(c setup.Config, args []string) error) {
		cmd.AddCommand(&cobra.Command{
			Use: use, Short: short, ValidArgsFunction: completeSettings,
			Args: func(cmd *cobra.Command, given []string) error {
				if args(cmd, given) != nil {
					return errors.New("usage: boxenv config " + use)
				}
				return nil
			},
			RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
				var scope policy.Scope
				if global {
					scope = policy.Global
				} else if file {
					scope = policy.Committed
				}
				c, err := setup.Of(s).Config(ctx, scope, toEdit)
				if err != nil {
					return err
				}
				return do(c, args)
			}),
		})
	}
	sub("list", "Show every setting, and where its value comes from", cobra.NoArgs, false, listSettings)
	sub("get KEY", "Print a setting's values, one on each line", cobra.ExactArgs(1), false, getSetting)
	sub("set KEY VALUE...", "Give a setting a value", cobra.MinimumNArgs(2), true,
		func(c setup.Config, args []string) error { return c.Set(args[0], args[1:]) })
	sub("add KEY VALUE...", "Add values to a list", cobra.MinimumNArgs(2), true,
		func(c setup.Config, args []string) error { return c.Add(args[0], args[1:]) })
	sub("rm KEY [VALUE...]", "Remove a setting, or values from a list", cobra.MinimumNArgs(1), true,
		func(c setup.Config, args []string) error { return c.Remove(args[0], args[1:]) })
	cmd.PersistentFlags().BoolVar(&global, "global", false, "use your config for all projects")
	cmd.PersistentFlags().BoolVar(&file, "file", false, "use the project's "+policy.FileName)
	cmd.MarkFlagsMutuallyExclusive("global", "file")
	return cmd
}

func listSettings(c setup.Config, _ []string) error {
	entries, err := c.Entries()
	if len(entries) == 0 && err == nil {
		user.Say("that file sets nothing")
	}
	for _, e := range entries {
		line := policy.Line(e.Setting, e.Values...)
		if setting, _ := policy.SettingNamed(e.Setting); e.Withheld {
			line = e.Setting + " is set, and not shown"
		} else if len(e.Values) == 0 && !setting.IsList {
			line = e.Setting + " is not set"
		}
		user.Print(fmt.Sprintf("%-44s # %s", line, e.Origin))
	}
	return err
}

func getSetting(c setup.Config, args []string) error {
	setting, err := policy.SettingNamed(args[0])
	if err != nil {
		return ui.WithHint(err, "`boxenv config list` shows them all")
	}
	entries, err := c.Entries()
	entries = slices.DeleteFunc(entries, func(e policy.Entry) bool { return e.Setting != setting.Name || len(e.Values) == 0 && !e.Withheld })
	if err != nil {
		return err
	} else if len(entries) == 0 {
		return errors.New(setting.Name + " is not set")
	}
	for _, e := range entries {
		if e.Withheld {
			return errors.New(e.Setting + " is set in " + e.Origin + ", and is not shown, because it could be a secret")
		}
		for _, value := range e.Values {
			user.Print(value)
		}
		user.Say("from: " + e.Origin)
	}
	return nil
}
