package doctor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/envrc"
	"boxenv/internal/base/ui"
	"boxenv/internal/host"
	"boxenv/internal/policy"
	"boxenv/internal/session/failure"
	"boxenv/internal/session/notice"
	"boxenv/internal/setup/enrol"
	"boxenv/internal/setup/wrappers"
	"boxenv/keys"
)

// This file checks the user's own set-up: programs, keys, agents and the shell.

// checkProgram checks that git or direnv is installed and runs.
func (d *doctor) checkProgram(ctx context.Context, name string, level severity) {
	version, err := d.versionOf(ctx, name)
	d.report(name, level, version, err)
}

func (d *doctor) versionOf(ctx context.Context, name string) (string, error) {
	program, err := d.FindProgram(d.HostSearch(), name)
	if err != nil {
		return "", err
	}
	spec := host.Spec{Program: program, Args: []string{"version"}, Distrust: d.Untrusted()}
	output, err := host.Command(ctx, spec).Output()
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(strings.TrimSpace(string(output)), "git version "), nil
}

func (d *doctor) checkShellHooks() {
	shell := wrappers.UserShell(d.Session)
	if shell.HasDirenvHook() {
		d.pass("direnv hook", "direnv is hooked into your shell")
	} else {
		d.advise("direnv hook", "direnv is not hooked into your shell", shell.DirenvHookFix())
	}

	if wrappers.ShimsAreOnPath(d.Session) {
		d.pass("boxenv hook", "agents are boxed even where direnv fails")
	} else {
		d.advise("boxenv hook", "where direnv fails, agents run WITHOUT a box", "see `boxenv hook --help`")
	}
}

func (d *doctor) checkKeys() {
	vault := d.Vault()
	vault.RewriteOldItems()

	// A project that has keys, or may have, is refused a run unless they can be read.
	kind, err := vault.Store()
	if err != nil || kind != "" {
		values, err := vault.Keys()
		d.report("keys", vital, fmt.Sprintf("%d in the %s", len(values), notice.StoreName(kind)), err)
		return
	}

	// Otherwise this only tells where its first key would go.
	err = keys.ProbeKeyring()
	if errors.Is(err, keys.ErrNoKeyring) {
		d.pass("keys", "there is no Secret Service, so keys go in the file store")
		return
	}
	d.report("keys", advisory, "the keyring is unlocked", err)
}

// checkAgent checks that an agent is installed, starts in a box, and is boxed when the user types its name.
func (d *doctor) checkAgent(ctx context.Context, name string) {
	path, err := d.FindAgent(name)
	if err != nil {
		removal := policy.Removal(policy.Global, "agents", name)
		d.warn(name, ui.WithHint(err, "install it, or run "+removal))
		return
	}

	// Quick lists the arguments with which an agent ends at once, such as --version.
	quick := d.Policy.Profiles.Agents[name].Quick
	if len(quick) > 0 && !d.failed {
		d.report(name, advisory, path+" starts in the box", d.tryAgent(ctx, name, path, quick[0]))
	} else {
		d.pass(name, path)
	}

	if d.inProject {
		d.report(name, advisory, "typing it reaches the wrapper", d.checkReachesWrapper(ctx, name))
	}
}

func (d *doctor) tryAgent(ctx context.Context, name, path, argument string) error {
	const silently = `exec "$@" </dev/null >/dev/null 2>&1`
	if _, err := d.tryInBox(ctx, "/bin/sh", "-c", silently, "sh", path, argument); err != nil {
		return ui.WithHint(err, "`boxenv run -- "+name+" "+argument+"` shows why")
	}
	return nil
}

// checkReachesWrapper checks PATH as this shell has it, and then asks a new shell about aliases and functions.
func (d *doctor) checkReachesWrapper(ctx context.Context, name string) error {
	path, isWrapper := wrappers.FirstOnPath(d.Session, name)
	if !isWrapper {
		return ui.WithHint(fmt.Errorf("typing it runs %s WITHOUT a box", path), d.wrapperFix(ctx))
	}

	definition, err := d.definitionOf(name)
	if err != nil {
		return fmt.Errorf("PATH leads to the wrapper, but your shell's aliases could not be checked: %w", err)
	}
	if len(envrc.Bypasses(definition, []string{name}, d.Project.Dirs.Data)) > 0 {
		return ui.WithHint(errors.New("an alias or function runs it by its path, WITHOUT a box"),
			"in your shell's start-up file, make that alias call plain `"+name+"`")
	}
	return nil
}

// definitionOf returns the alias or function that a new shell has for a name. The shell's start-up files may call
// whatever they find, so it runs where the folders that boxes write are empty.
func (d *doctor) definitionOf(name string) (string, error) {
	shell := filepath.Base(d.Host.Env["SHELL"])
	if _, installed := d.HostSearch().Find(shell); !installed {
		return "", nil
	}
	startupFile := wrappers.UserShell(d.Session).StartupFile
	if d.Boundary().LeadsIn(startupFile) {
		return "", errors.New("a box could write " + startupFile)
	}

	words := []string{shell, "-ic", `alias "$1" || typeset -f "$1"`, "sh", name}
	if shell == "fish" {
		words = []string{shell, "-ic", "functions --no-details $argv[1]", name}
	}
	command := shellescape.QuoteCommand(words)
	answers, err := d.askHost([]string{command})
	if err != nil {
		return "", err
	}
	return answers[command].output, nil
}

// wrapperFix works out why the project's wrappers are not first on PATH, and returns what to do about it.
func (d *doctor) wrapperFix(ctx context.Context) string {
	file, err := enrol.ReadEnvrc(ctx, d.Session, d.Project.Root)
	if err != nil {
		if hint := failure.Hint(err); hint != "" {
			return hint
		}
		return err.Error()
	}

	// DIRENV_DIR is a dash, and then the folder whose .envrc direnv has loaded.
	loaded := strings.TrimPrefix(d.Host.Env["DIRENV_DIR"], "-")
	switch {
	case !file.EndsWithBlock() || !d.Project.Record.Enrolled():
		return "run `boxenv init`, which puts its block last in .envrc"
	case !file.Allowed:
		return "read .envrc, then run `direnv allow`"
	case loaded == "":
		return "direnv has not loaded this shell; " + wrappers.UserShell(d.Session).DirenvHookFix()
	case d.Host.Tree.Canonical(loaded) != d.Project.Root:
		return "direnv loaded the .envrc in " + loaded + " instead; end that file with `source_up`"
	default:
		return "something changed PATH after direnv, or .envrc ends early; run `boxenv init`, then `direnv reload`"
	}
}
