package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"boxenv/internal/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/text"
	"boxenv/keys"
)

func keysCommand() *cobra.Command {
	var from string
	var options sealOptions
	move := keysSubcommand("move --from DIR", "Take over the keys, and your own settings, from the project that is or was at DIR",
		func(h here, _ string) error { return moveKeys(h.Project, from) })
	move.Args = exactly(0)
	move.Flags().StringVar(&from, "from", "", "the project's old folder")
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Manage the secrets that this project's boxes get as variables",
		// Cobra would quote an unknown word, which may be a value.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("keys takes set, get, list, rm, import or move")
			}
			return cmd.Help()
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, _ error) error { return usageError(cmd) })
	cmd.AddCommand(
		options.attach(keysSubcommand("set NAME", "Store a key, read from a hidden prompt or from standard input",
			func(h here, name string) error { return setKey(h, name, options) }), true),
		keysSubcommand("get NAME", "Print a key's value", getKey),
		keysSubcommand("list", "Print the keys' names", listKeys),
		keysSubcommand("rm NAME", "Delete a key", removeKey),
		options.attach(keysSubcommand("import FILE", "Store every key in a .env file, or none of them",
			func(h here, path string) error { return importKeys(h, path, options) }), false),
		move,
	)
	return cmd
}

func keysSubcommand(use, short string, do func(h here, argument string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: exactly(strings.Count(use, " ")),
		RunE: func(_ *cobra.Command, args []string) error {
			argument := strings.Join(args, "")
			if strings.HasSuffix(use, " NAME") {
				if err := keys.CheckName(argument); err != nil {
					return withHint(err, "give only the name; a value never goes on the command line")
				}
			}
			h, err := locate(project.Find)
			if err != nil {
				return err
			}
			return do(h, argument)
		},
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
	return withHint(errors.New("usage: "+strings.TrimSuffix(cmd.UseLine(), " [flags]")),
		"a value never goes on the command line, where others can see it; `boxenv keys set NAME` asks for it")
}

// readKeySettings fails if the user's own config cannot be read, since that may ask for sealing.
func (h *here) readKeySettings() (err error) {
	if h.Policy, err = policy.Load(h.Project, policy.Flags{}); err != nil {
		seal := h.Policy.SealKeys
		h.Policy, err = policy.Own(h.Project)
		h.Policy.SealKeys = h.Policy.SealKeys || seal
	}
	return err
}

func setKey(h here, name string, options sealOptions) error {
	err := h.readKeySettings()
	if err := cmp.Or(err, options.check(h, name)); err != nil {
		return err
	}
	var value string
	if term.IsTerminal(0) {
		value, err = hiddenInput("Value for " + name + " (hidden):")
	} else if value, err = text.Read(os.Stdin); err != nil {
		err = fmt.Errorf("cannot read the value of %s: %w", name, err)
	}
	if err != nil {
		return err
	}
	return storeKeys(h, map[string]string{name: strings.TrimSuffix(value, "\n")}, options)
}

func storeKeys(h here, values map[string]string, options sealOptions) error {
	vault := vaultOf(h.Project)
	before, err := vault.Store()
	if err != nil {
		return err
	}
	stored, err := vault.SetSealed(values, func(name string, old keys.Key) []string { return options.hostsFor(h.Policy, name, old) })
	if err != nil {
		return err
	}
	kind, err := vault.Store()
	say("stored " + strings.Join(slices.Sorted(maps.Keys(values)), ", ") + " in the " + storeName(kind))
	if before == "" && kind == keys.File {
		if vault.Prefer == "" {
			detail("There is no Secret Service here, so that is where this project's keys will stay.")
		}
		detail("The file is encrypted with age, which keeps keys out of searches of your files. It does not stop")
		detail("a program that runs as you outside a box: the identity is beside the file, in " + vault.Dir)
	}
	h.reportSeals(stored, options)
	return err
}

func storeName(kind keys.Kind) string {
	if kind == keys.File {
		return "file store"
	}
	return string(kind)
}

func getKey(h here, name string) error {
	values, err := vaultOf(h.Project).Load()
	if err != nil {
		return err
	}
	if _, ok := values[name]; !ok {
		return &keys.NotFoundError{Name: name}
	}
	_, err = fmt.Println(values[name])
	return err
}

func listKeys(h here, _ string) error {
	values, err := vaultOf(h.Project).Load()
	if err == nil && len(values) == 0 {
		say("this project has no keys; add one with `boxenv keys set NAME`")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		out(name)
	}
	return err
}

func removeKey(h here, name string) error {
	err := vaultOf(h.Project).Remove(name)
	if err == nil {
		say("removed " + name)
	}
	return err
}

func importKeys(h here, path string, options sealOptions) error {
	if err := h.readKeySettings(); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	values, empty, err := keys.ParseDotenv(file)
	if err != nil {
		return fmt.Errorf("nothing was imported from %s: %w", path, err)
	}
	if len(empty) > 0 {
		say("skipped, for having no value: " + strings.Join(empty, ", "))
	}
	if len(values) == 0 {
		say(path + " holds no key with a value, so nothing was imported")
		return nil
	}
	if err := storeKeys(h, values, options); err != nil {
		return err
	}
	hint(path + " still holds the values; delete it once nothing else reads it")
	return nil
}

func moveKeys(p project.Project, from string) error {
	if from == "" {
		return errors.New("name the project's old folder with --from DIR")
	}
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	old, err := project.At(p.Dirs, hostfs.Tree{}.Canonical(from))
	if err != nil {
		return err
	}
	settings, err := policy.MoveLocal(old, p)
	if err != nil {
		return err
	}
	if settings {
		say("moved your settings for the project from " + from)
	}
	names, err := vaultOf(p).MoveFrom(vaultOf(old))
	switch {
	case err != nil:
		return fmt.Errorf("no key was moved from %s: %w", from, err)
	case len(names) == 0 && settings:
		return nil
	case len(names) == 0:
		return withHint(fmt.Errorf("no keys are stored for %s", from), "name the root folder that the project had")
	}
	say("moved " + strings.Join(names, ", ") + " from " + from)
	return nil
}
