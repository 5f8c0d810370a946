package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"boxenv/internal/base/text"
	"boxenv/internal/session"
	"boxenv/keys"
)

func setKeyCommand() *cobra.Command {
	var o storeOptions
	var command string
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a key, read from a hidden prompt or from standard input",
		Args:  oneKeyName,
	}
	cmd.RunE = o.inProject(func(ctx context.Context, s *session.Session, name string) error {
		if err := openForKeys(ctx, s); err != nil {
			return err
		}
		if err := o.checkSealFlags(s, name); err != nil {
			return err
		}
		if cmd.Flags().Changed("command") {
			return o.setCommand(s, name, command)
		}
		value, err := readValue(name)
		if err != nil {
			return err
		}
		return o.storeValues(s, map[string]string{name: strings.TrimSuffix(value, "\n")})
	})

	cmd.Flags().StringVar(&command, "command", "",
		"store no value, and run this on the host at each launch to print it")
	cmd.Flags().BoolVar(&o.shared, "shared", false, `store it once, for the projects that run "boxenv keys use NAME"`)
	cmd.Flags().StringSliceVar(&o.hosts, "host", nil, "seal it for this host; can be repeated")
	o.addSealFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("host", "no-seal")
	return cmd
}

func readValue(name string) (string, error) {
	if term.IsTerminal(stdin) {
		return hiddenInput("Value for " + name + " (hidden):")
	}
	value, err := text.Read(os.Stdin)
	if errors.Is(err, text.ErrTooLarge) {
		return "", keys.TooLong(name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the value of %s: %w", name, err)
	}
	return value, nil
}

// setCommand stores a command that prints the key's value.
func (o *storeOptions) setCommand(s *session.Session, name, command string) error {
	if err := s.CheckUsersCommand(command); err != nil {
		return fmt.Errorf("%s was not stored: %w", name, err)
	}
	err := o.store(s, func(vault keys.Vault, hostsFor hostsFunc) (map[string]keys.Key, error) {
		return vault.SetCommand(name, command, hostsFor)
	})
	if err != nil {
		return err
	}
	user.Hint("only the command is stored; `boxenv keys get " + name + o.flag() + " >/dev/null` tries it")
	return nil
}
