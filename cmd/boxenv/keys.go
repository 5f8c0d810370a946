package main

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/keys"
)

func keysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Manage the secrets that this project's boxes get as variables",
		// Cobra would quote an unknown word, which may be a value.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("keys takes set, get, list, rm, use, import, registry or move")
			}
			return cmd.Help()
		},
	}
	cmd.SetFlagErrorFunc(flagError)
	cmd.AddCommand(
		setKeyCommand(), getKeyCommand(), listKeysCommand(), removeKeyCommand(), useKeyCommand(), importCommand(),
		moveKeysCommand(), registryKeysCommand(),
	)
	return cmd
}

// keyScope says whose keys a subcommand means. The zero value means the project's.
type keyScope struct {
	// shared is the flag --shared, with which a command needs no project.
	shared bool
}

func (k *keyScope) vault(s *session.Session) keys.Vault {
	if k.shared {
		return s.Vault().Shared()
	}
	return s.Vault()
}

// flag returns what a hint has to add to a command, for that to mean the same keys.
func (k *keyScope) flag() string {
	if k.shared {
		return " --shared"
	}
	return ""
}

// missing returns the error for a key that does not exist.
func (k *keyScope) missing(name string) error {
	if k.shared {
		return ui.WithHint(&keys.NotSharedError{Name: name}, "`boxenv keys list --all` shows the names")
	}
	return &keys.NotFoundError{Name: name}
}

// keyAction is the work of a subcommand of `keys`, which has at most one argument.
type keyAction func(ctx context.Context, s *session.Session, argument string) error

// inProject finds the project before an action.
func (k *keyScope) inProject(do keyAction) runner {
	return inSession(func(ctx context.Context, s *session.Session, args []string) error {
		err := s.Find(ctx, project.Find)
		needsNoProject := k.shared && errors.Is(err, project.ErrNone)
		if err != nil && !needsNoProject {
			return err
		}
		return do(ctx, s, firstArg(args))
	})
}

// openForKeys loads the policy that says which keys are sealed and which folders a box could write.
func openForKeys(ctx context.Context, s *session.Session) error {
	if s.Project.Root != "" {
		return s.Open(ctx)
	}
	var err error
	s.Policy, err = policy.User(s.Project.Dirs)
	return err
}

// Cobra's own errors quote the argument that is wrong. Here that may be a value which the user has typed by mistake,
// so the checks below take their place.

// exactly is cobra.ExactArgs, with the usage as its message.
func exactly(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == count {
			return nil
		}
		err := errors.New("usage: " + strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		return ui.WithHint(err,
			"a value never goes on the command line, where others can see it; `boxenv keys set NAME` asks for it")
	}
}

// oneKeyName accepts a single argument that can be the name of a key.
func oneKeyName(cmd *cobra.Command, args []string) error {
	if err := exactly(1)(cmd, args); err != nil {
		return err
	}
	if err := keys.CheckName(args[0]); err != nil {
		return ui.WithHint(err, "give only the name; a value never goes on the command line")
	}
	return nil
}

func flagError(cmd *cobra.Command, err error) error {
	if !quotesOnlyAFlag(err) {
		err = errors.New("an argument starts with a dash, and is no flag that this command takes")
	}
	return ui.WithHint(err, "`"+cmd.CommandPath()+" --help` shows its flags; a value never goes on the command line")
}

// maxFlagName is the length of the longest word that is taken for a mistyped flag.
const maxFlagName = 23

// quotesOnlyAFlag reports an error about one of the command's flags, or about a word or two that read like a flag.
func quotesOnlyAFlag(err error) bool {
	if incomplete, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return incomplete.GetSpecifiedShortnames() == ""
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return false
	}
	name := unknown.GetSpecifiedName()
	return len(name) <= maxFlagName && regexp.MustCompile(`^[a-z]+(-[a-z]+)?$`).MatchString(name)
}
