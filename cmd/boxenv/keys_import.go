package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/session"
	"boxenv/keys"
)

type importOptions struct {
	storeOptions

	all            bool
	skipUnreadable bool
}

func importCommand() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Store the secrets of a .env file, or those that .envrc exports",
		Args:  exactly(1),
		RunE:  o.inProject(o.run),
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "also store plain settings, which boxes get without that")
	cmd.Flags().BoolVar(&o.skipUnreadable, "skip-unreadable", false,
		"store the rest if some lines are unclear or cannot be keys")
	o.addSealFlags(cmd)
	return cmd
}

func (o *importOptions) run(ctx context.Context, s *session.Session, path string) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	file, err := o.read(s, path)
	if err != nil {
		return err
	}
	if err := o.checkUnreadable(path, file); err != nil {
		return err
	}

	if len(file.Empty) > 0 {
		user.Say("skipped, for having no value: " + strings.Join(file.Empty, ", "))
	}
	if len(file.Plain) > 0 {
		user.Say("left as plain settings: " + strings.Join(file.Plain, ", "))
		user.Hint("if one of those is a secret, `boxenv keys set NAME` stores it, and --all stores them all")
	}
	if len(file.Values) == 0 {
		user.Say(path + " holds no key with a value, so nothing was imported")
		return nil
	}
	if err := o.storeValues(s, file.Values); err != nil {
		return err
	}

	// A pipe has kept nothing, and a .envrc may fetch its values from elsewhere.
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && !isEnvrc(path) {
		user.Hint(path + " still holds the values; delete those lines once nothing else reads them")
	}
	return nil
}

func isEnvrc(path string) bool { return filepath.Base(path) == envrc.FileName }

// checkUnreadable refuses a file with lines that cannot be imported, unless the user has said to skip those.
func (o *importOptions) checkUnreadable(path string, file keys.Dotenv) error {
	if len(file.Unreadable) == 0 {
		return nil
	}
	var problems []string
	for _, problem := range file.Unreadable {
		problems = append(problems, problem.Error())
	}
	if o.skipUnreadable {
		user.Say("skipped, for being unclear or no key:", problems...)
		return nil
	}

	err := fmt.Errorf("nothing was imported from %s: %s", path, strings.Join(ui.Few(problems), "\n"))
	if len(file.Values) == 0 {
		return err
	}
	return ui.WithHint(err, "add --skip-unreadable to import the other "+text.Count(len(file.Values), "key"))
}

// read returns the variables of a file. A .envrc has values only when it is run, so what direnv has exported from it
// is taken in its place.
func (o *importOptions) read(s *session.Session, path string) (keys.Dotenv, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return keys.Dotenv{}, err
	}
	if !isEnvrc(path) {
		return o.readFile(dir, path)
	}

	loaded, names, err := s.Exports()
	if loaded == filepath.Join(s.Host.Tree.Canonical(dir), envrc.FileName) {
		return o.exported(s, names), err
	}
	if envrc.HasBlock(dir) {
		err := errors.New("nothing was imported, because direnv has not loaded " + path + " in this shell")
		command := shellescape.QuoteCommand([]string{"direnv", "exec", filepath.Dir(path), "boxenv", "keys", "import",
			path})
		return keys.Dotenv{}, ui.WithHint(err, "run `"+command+"`")
	}
	return o.readFile(dir, path)
}

// readFile reads an env file that lies in the absolute folder dir.
func (o *importOptions) readFile(dir, path string) (keys.Dotenv, error) {
	// Through a link, a box could have the user import some other file's secrets, and then get them as keys.
	if err := boundary.CheckWay(filepath.Join(dir, filepath.Base(path))); err != nil {
		return keys.Dotenv{}, ui.WithHint(fmt.Errorf("nothing was imported: %w", err),
			"only if you made that link yourself, import its target by the real path")
	}
	source, err := os.Open(path)
	if err != nil {
		return keys.Dotenv{}, err
	}
	defer source.Close()

	file, err := keys.ReadDotenv(source, o.all)
	if err != nil {
		return keys.Dotenv{}, fmt.Errorf("nothing was imported from %s: %w", path, err)
	}
	return file, nil
}

// exported sorts the variables that direnv has set as those of an env file are sorted.
func (o *importOptions) exported(s *session.Session, names []string) keys.Dotenv {
	file := keys.Dotenv{Values: map[string]string{}}
	for _, name := range names {
		value := s.Host.Env[name]
		nameErr := keys.CheckName(name)
		switch {
		case !plain.IsName(name):
			// Bash exports its functions under such names.
		case value == "":
			file.Empty = append(file.Empty, name)
		case !o.all && s.IsPlain(name, value):
			file.Plain = append(file.Plain, name)
		case nameErr != nil:
			file.Unreadable = append(file.Unreadable, nameErr)
		default:
			file.Values[name] = value
		}
	}
	return file
}
