package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/bwrap"
	"boxenv/envrc"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/host"
	"boxenv/internal/host/boundary"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/session/failure"
	"boxenv/internal/workspace/gitfs"
	"boxenv/keys"
)

type doctor struct {
	Setup

	inProject bool
	failed    bool
}

// Whether a failed check keeps boxes from running.
const (
	vital    = true
	advisory = false
)

// check prints one line, and the fix if the probe failed.
func (d *doctor) check(name string, isVital bool, found string, err error) {
	level := "ok"
	if err != nil {
		level, found = "warn", strings.Join(strings.Fields(err.Error()), " ")
		if isVital {
			level, d.failed = "FAIL", true
		}
	}
	d.Print(fmt.Sprintf("%-4s  %-11s %s", level, name, found))
	if next := failure.Hint(err); next != "" {
		d.Print(fmt.Sprintf("%-17s fix: %s", "", next))
	}
}

// Doctor tries everything that a box needs, and reports whether boxes can run. In a project, it then compares host and box.
func (s Setup) Doctor(ctx context.Context) (bool, error) {
	err := s.Find(ctx, project.Find)
	d := &doctor{Setup: s, inProject: err == nil}
	d.check("project", !errors.Is(err, project.ErrNone), s.Project.Root, err)
	if d.inProject {
		d.Policy, err = policy.Load(d.Project, policy.Flags{})
	} else {
		// An empty folder stands in for the project.
		root, tempErr := boundary.MakeTemp("boxenv-doctor-")
		if tempErr != nil {
			return false, tempErr
		}
		d.Project = project.Project{Root: d.Host.Tree.Canonical(root), Dirs: s.Project.Dirs}
		d.Host.Dir = d.Project.Root
		defer os.RemoveAll(root)
		defer os.RemoveAll(d.Project.State())
		d.Policy, err = policy.User(d.Project.Dirs)
	}
	d.check("config", vital, "valid", err)
	d.checkBox(ctx)
	d.checkPrograms(ctx)
	d.checkKeys()
	for _, agent := range d.Policy.Agents {
		d.checkAgent(ctx, agent)
	}
	if d.inProject && !d.failed {
		d.compare(ctx)
	}
	return !d.failed, nil
}

func (d *doctor) checkBox(ctx context.Context) {
	program, err := d.FindProgram(d.HostSearch(), "bwrap")
	found := ""
	if err == nil {
		found, err = bwrap.Version(ctx, program)
	}
	if d.check("bubblewrap", vital, found, err); err != nil {
		return
	}
	err = d.CheckSelf()
	if err == nil {
		_, err = d.tryInBox(ctx, "/bin/sh", "-c", "")
	}
	d.check("box", vital, "starts, in its own user namespace", err)
	d.checkGVisor(ctx)
	if err = nil; !guest.ScopesAbstractSockets() {
		err = ui.WithHint(errors.New(guest.AbstractSocketsOpen), "use a newer kernel; "+policy.Command("net.mode", "public")+" closes the sockets")
	}
	d.check("sockets", advisory, "the host's abstract sockets are out of reach", err)
	if err = d.TryDirect(); err != nil {
		gap := session.OnlyProxy(err)
		err = ui.WithHint(errors.New(gap.Fact), gap.Fix)
	}
	d.check("net filter", advisory, "every program in a filtered box passes through boxenv", err)
	if err = gitfs.Unavailable(); err != nil {
		weakness := session.NoFilter(err)
		err = ui.WithHint(errors.New(weakness.Long), weakness.Fix)
	}
	d.check("git filter", advisory, "a box writes .git only through boxenv", err)
	if d.inProject && err == nil {
		outlook, _ := d.Preview(ctx, "true") // The other checks report what keeps it from running.
		for _, weakness := range outlook.Weaker {
			d.check("git filter", advisory, "", ui.WithHint(errors.New(weakness.Long), weakness.Fix))
		}
	}
	if err = nil; !bwrap.HasOverlay(ctx, program) {
		err = ui.WithHint(errors.New("each project starts with empty package caches, and a draft is a full copy"),
			"install bubblewrap 0.11 or later")
	}
	d.check("overlays", advisory, "caches start warm, and drafts at once", err)
}

// checkGVisor tries that wall, if it is chosen or installed.
func (d *doctor) checkGVisor(ctx context.Context) {
	chosen := d.Policy.GVisor
	if _, installed := d.HostSearch().Find("runsc"); !installed && !chosen {
		return
	}
	d.Policy.GVisor = true
	said, err := "", d.Policy.CheckWall()
	if err == nil {
		said, err = d.tryInBox(ctx, "/bin/sh", "-c", "")
	}
	d.check("gVisor", chosen, "starts, in a box", err)
	if d.Policy.GVisor = chosen; err == nil && said != "" {
		d.check("gVisor", advisory, "", errors.New(said))
	}
}

// tryInBox runs a command in a read-only box without keys, and returns what that has complained of.
func (d *doctor) tryInBox(ctx context.Context, command ...string) (said string, err error) {
	data, status, err := d.listenToBox(ctx, plan.Run{Command: command}, 1024)
	if said = strings.TrimPrefix(strings.TrimSpace(string(data)), "boxenv: "); err == nil && status != 0 {
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("it ended with status %d in the box: %s", status, said), ": "))
	}
	return said, err
}

func (d *doctor) checkPrograms(ctx context.Context) {
	for _, tool := range []struct {
		name    string
		isVital bool
	}{{"git", vital}, {"direnv", advisory}} {
		program, err := d.FindProgram(d.HostSearch(), tool.name)
		var found []byte
		if err == nil {
			found, err = host.Command(ctx, host.Spec{Program: program, Args: []string{"version"}, Distrust: d.Untrusted()}).Output()
		}
		d.check(tool.name, tool.isVital, strings.TrimPrefix(strings.TrimSpace(string(found)), "git version "), err)
	}
	var err error
	if !d.direnvHooked() {
		err = ui.WithHint(errors.New("direnv is not hooked into your shell"), d.hookFix())
	}
	d.check("direnv hook", advisory, "direnv is hooked into your shell", err)
	if err = nil; !d.secondLayer() {
		err = ui.WithHint(errors.New("where direnv fails, agents run WITHOUT a box"), "see `boxenv hook --help`")
	}
	d.check("boxenv hook", advisory, "agents are boxed even where direnv fails", err)
}

func (d *doctor) checkKeys() {
	vault := d.Vault()
	vault.RewriteOldItems()
	if kind, err := vault.Store(); err != nil || kind != "" {
		values, err := vault.Keys()
		d.check("keys", vital, fmt.Sprintf("%d in the %s", len(values), session.StoreName(kind)), err)
		return
	}
	found, err := "the keyring is unlocked", keys.ProbeKeyring()
	if errors.Is(err, keys.ErrNoKeyring) {
		found, err = "there is no Secret Service, so keys go in the file store", nil
	}
	d.check("keys", advisory, found, err)
}

func (d *doctor) checkAgent(ctx context.Context, name string) {
	path, err := d.FindAgent(name)
	if err != nil {
		d.check(name, advisory, "", ui.WithHint(err, "install it, or run "+policy.Removal(d.Project.Dirs.ConfigFile(), "agents", name)))
		return
	}
	found := path
	if quick := d.Policy.Profiles.Agents[name].Quick; len(quick) > 0 && !d.failed {
		found += " starts in the box"
		if _, err = d.tryInBox(ctx, "/bin/sh", "-c", `exec "$@" </dev/null >/dev/null 2>&1`, "sh", path, quick[0]); err != nil {
			err = ui.WithHint(err, "`boxenv run -- "+name+" "+quick[0]+"` shows why")
		}
	}
	d.check(name, advisory, found, err)
	if d.inProject {
		d.check(name, advisory, "typing it reaches the wrapper", d.reachesWrapper(ctx, name))
	}
}

// reachesWrapper checks PATH as this shell has it, then asks a new shell about aliases and functions.
func (d *doctor) reachesWrapper(ctx context.Context, name string) error {
	first, _ := d.Host.Tree.Search(d.Host.Env["PATH"], nil).Find(name)
	if !d.Install().IsWrapper(d.Host.Tree.Canonical(first)) {
		return ui.WithHint(fmt.Errorf("typing it runs %s WITHOUT a box", first), d.wrapperFix(ctx))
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
	if _, ok := d.HostSearch().Find(shell); !ok {
		return "", nil
	}
	startup := d.shellSetup().files[0]
	if d.Boundary().LeadsIn(startup) {
		return "", errors.New("a box could write " + startup)
	}
	words := []string{shell, "-ic", `alias "$1" || typeset -f "$1"`, "sh", name}
	if shell == "fish" {
		words = []string{shell, "-ic", "functions --no-details $argv[1]", name}
	}
	command := shellescape.QuoteCommand(words)
	answers, err := d.askHost([]string{command})
	return answers[command].output, err
}

func (d *doctor) wrapperFix(ctx context.Context) string {
	file, err := d.readEnvrc(ctx, d.Project.Root)
	if err != nil {
		return cmp.Or(failure.Hint(err), err.Error())
	}
	loaded := strings.TrimPrefix(d.Host.Env["DIRENV_DIR"], "-")
	switch wanted, _ := envrc.Add(file.content); {
	case wanted != file.content || !d.Project.Record.Enrolled():
		return "run `boxenv init`, which puts its block last in .envrc"
	case !file.allowed:
		return "read .envrc, then run `direnv allow`"
	case loaded == "":
		return "direnv has not loaded this shell; " + d.hookFix()
	case d.Host.Tree.Canonical(loaded) != d.Project.Root:
		return "direnv loaded the .envrc in " + loaded + " instead; end that file with `source_up`"
	}
	return "something changed PATH after direnv, or .envrc ends early; run `boxenv init`, then `direnv reload`"
}
