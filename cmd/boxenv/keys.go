package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/keys"
)

func keysCommand() *cobra.Command {
	var from string
	var options sealOptions
	move := keysSubcommand("move --from DIR", "Take over the keys, and your own settings, from the project that is or was at DIR",
		func(_ context.Context, s *session.Session, _ string) error { return moveKeys(s, from) })
	move.Args = exactly(0)
	move.Flags().StringVar(&from, "from", "", "the project's old folder")
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Manage the secrets that this project's boxes get as variables",
		// Cobra would quote an unknown word, which may be a value.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("keys takes set, get, list, rm, import, registry or move")
			}
			return cmd.Help()
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, _ error) error { return usageError(cmd) })
	cmd.AddCommand(
		options.attach(keysSubcommand("set NAME", "Store a key, read from a hidden prompt or from standard input",
			func(ctx context.Context, s *session.Session, name string) error { return setKey(ctx, s, name, options) }), true),
		keysSubcommand("get NAME", "Print a key's value", getKey),
		keysSubcommand("list", "Print the keys' names", listKeys),
		keysSubcommand("rm NAME", "Delete a key", removeKey),
		importCommand(),
		move,
	)
	return cmd
}

func keysSubcommand(use, short string, do func(ctx context.Context, s *session.Session, argument string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: exactly(strings.Count(use, " ")),
		RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
			argument := strings.Join(args, "")
			if strings.HasSuffix(use, " NAME") {
				if err := keys.CheckName(argument); err != nil {
					return ui.WithHint(err, "give only the name; a value never goes on the command line")
				}
			}
			if err := s.Find(ctx, project.Find); err != nil {
				return err
			}
			return do(ctx, s, argument)
		}),
	}
}

// exactly is cobra.ExactArgs, with the usage as its message.
func exactly(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return usageError(cmd)
		}
		return nil
	}
}

func usageError(cmd *cobra.Command) error {
	return ui.WithHint(errors.New("usage: "+strings.TrimSuffix(cmd.UseLine(), " [flags]")),
		"a value never goes on the command line, where others can see it; `boxenv keys set NAME` asks for it")
}

func getKey(_ context.Context, s *session.Session, name string) error {
	values, err := s.Vault().Load()
	if err != nil {
		return err
	}
	if _, ok := values[name]; !ok {
		return &keys.NotFoundError{Name: name}
	}
	_, err = fmt.Println(values[name])
	return err
}

func listKeys(_ context.Context, s *session.Session, _ string) error {
	values, err := s.Vault().Load()
	if err == nil && len(values) == 0 {
		user.Say("this project has no keys; add one with `boxenv keys set NAME`")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		user.Print(name)
	}
	return err
}

func removeKey(_ context.Context, s *session.Session, name string) error {
	err := s.Vault().Remove(name)
	if err == nil {
		user.Say("removed " + name)
	}
	return err
}

func moveKeys(s *session.Session, from string) error {
	if from == "" {
		return errors.New("name the project's old folder with --from DIR")
	}
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	old, err := project.At(s.Project.Dirs, hostfs.Tree{}.Canonical(from))
	if err != nil {
		return err
	}
	settings, err := policy.MoveLocal(old, s.Project)
	if err != nil {
		return err
	}
	if settings {
		user.Say("moved your settings for the project from " + from)
	}
	names, err := s.Vault().MoveFrom(session.VaultOf(old))
	switch {
	case err != nil:
		return fmt.Errorf("no key was moved from %s: %w", from, err)
	case len(names) == 0 && settings:
		return nil
	case len(names) == 0:
		return ui.WithHint(fmt.Errorf("no keys are stored for %s", from), "name the root folder that the project had")
	}
	user.Say("moved " + strings.Join(names, ", ") + " from " + from)
	return nil
}
