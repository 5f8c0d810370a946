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
	sealOptions

	all, skip bool
}

func importCommand() *cobra.Command {
	var options importOptions
	cmd := keysSubcommand("import FILE", "Store the secrets of a .env file, or those that .envrc exports", options.run)
	cmd.Flags().BoolVar(&options.all, "all", false, "also store plain settings, which boxes get without that")
	cmd.Flags().BoolVar(&options.skip, "skip-unreadable", false, "store the rest if some lines are unclear or cannot be keys")
	return options.attach(cmd, false)
}

func (o *importOptions) run(ctx context.Context, s *session.Session, path string) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	file, isScript, err := o.read(s, path)
	if err != nil {
		return err
	}
	var problems []string
	for _, problem := range file.Unreadable {
		problems = append(problems, problem.Error())
	}
	switch {
	case len(problems) > 0 && o.skip:
		user.Say("skipped, for being unclear or no key:", problems...)
	case len(problems) > 0:
		err := fmt.Errorf("nothing was imported from %s: %s", path, strings.Join(ui.Few(problems), "\n"))
		if len(file.Values) == 0 {
			return err
		}
		return ui.WithHint(err, "add --skip-unreadable to import the other "+text.Count(len(file.Values), "key"))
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
	if err := storeKeys(s, file.Values, o.sealOptions); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !isScript {
		user.Hint(path + " still holds the values; delete those lines once nothing else reads them")
	}
	return nil
}

// read takes what direnv has exported in the place of the project's .envrc, which only running it gives values.
func (o *importOptions) read(s *session.Session, path string) (file keys.Dotenv, isScript bool, _ error) {
	dir, _ := filepath.Abs(filepath.Dir(path))
	loaded, names, err := s.Exports()
	if isScript = filepath.Base(path) == envrc.FileName; isScript && loaded == filepath.Join(s.Host.Tree.Canonical(dir), envrc.FileName) {
		return o.exported(s, names), true, err
	}
	if isScript && envrc.HasBlock(dir) {
		return file, true, ui.WithHint(errors.New("nothing was imported, because direnv has not loaded "+path+" in this shell"),
			"run `direnv exec "+shellescape.Quote(filepath.Dir(path))+" boxenv keys import "+shellescape.Quote(path)+"`")
	}
	if err := boundary.CheckWay(filepath.Join(dir, filepath.Base(path))); err != nil {
		return file, false, ui.WithHint(fmt.Errorf("nothing was imported: %w", err),
			"only if you made that link yourself, import its target by the real path")
	}
	source, err := os.Open(path)
	if err != nil {
		return file, false, err
	}
	defer source.Close()
	if file, err = keys.ReadDotenv(source, o.all); err != nil {
		err = fmt.Errorf("nothing was imported from %s: %w", path, err)
	}
	return file, false, err
}

func (o *importOptions) exported(s *session.Session, names []string) keys.Dotenv {
	file := keys.Dotenv{Values: map[string]string{}}
	for _, name := range names {
		switch value, err := s.Host.Env[name], keys.CheckName(name); {
		case !plain.IsName(name): // a function of bash's
		case value == "":
			file.Empty = append(file.Empty, name)
		case !o.all && s.IsPlain(name, value):
			file.Plain = append(file.Plain, name)
		case err != nil:
			file.Unreadable = append(file.Unreadable, err)
		default:
			file.Values[name] = value
		}
	}
	return file
}
