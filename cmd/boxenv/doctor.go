package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/bwrap"
	"boxenv/internal/guest"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/keys"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Try everything that a box needs, and say how to fix what fails",
		Long:  "Try everything that a box needs, and say how to fix what fails. The exit status is 1 if boxes cannot run.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return examine(cmd.Context()) },
	}
}

type doctor struct {
	here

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
	out(fmt.Sprintf("%-4s  %-11s %s", level, name, found))
	if next := hintFor(err); next != "" {
		out(fmt.Sprintf("%-17s fix: %s", "", next))
	}
}

func examine(ctx context.Context) error {
	h, err := locate(project.Find)
	if h.Host.Self == "" {
		return err
	}
	d := &doctor{here: h, inProject: err == nil}
	d.check("project", !errors.Is(err, project.ErrNone), h.Project.Root, err)
	if d.inProject {
		d.Policy, err = policy.Load(d.Project, policy.Flags{})
	} else {
		// An empty folder stands in for the project.
		root, tempErr := os.MkdirTemp("", "boxenv-doctor-")
		if tempErr != nil {
			return tempErr
		}
		d.Project = project.Project{Root: d.Host.Tree.Canonical(root), Dirs: h.Project.Dirs}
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
	if d.failed {
		return exitError(1)
	}
	return nil
}

func (d *doctor) checkBox(ctx context.Context) {
	program, err := d.program("bwrap")
	found := ""
	if err == nil {
		found, err = bwrap.Version(ctx, program)
	}
	if d.check("bubblewrap", vital, found, err); err != nil {
		return
	}
	d.check("box", vital, "starts, in its own user namespace", cmp.Or(d.checkSelf(), d.tryInBox("/bin/sh", "-c", "")))
	if err = nil; !guest.ScopesAbstractSockets() {
		err = withHint(errors.New(abstractSocketsOpen), "use a newer kernel, or set net.mode to public")
	}
	d.check("sockets", advisory, "the host's abstract sockets are out of reach", err)
	if err = nil; !bwrap.HasOverlay(ctx, program) {
		err = withHint(errors.New("each project starts with empty package caches, and a draft is a full copy"), "install bubblewrap 0.11 or later")
	}
	d.check("overlays", advisory, "caches start warm, and drafts at once", err)
}

// tryInBox runs a command in a read-only box without keys.
func (d *doctor) tryInBox(command ...string) error {
	program, err := d.program("bwrap")
	if err != nil {
		return err
	}
	p, err := plan.Build(d.Setting, plan.Run{Command: command})
	if err != nil {
		return err
	}
	status, err := launch.Launch{Bwrap: program, Project: d.Project, Plan: p, Log: func(runlog.Event) {}, Warn: printError}.Run()
	if err == nil && status != 0 {
		err = fmt.Errorf("it ended with status %d in the box", status)
	}
	return err
}

func (d *doctor) checkPrograms(ctx context.Context) {
	for _, tool := range []struct {
		name    string
		isVital bool
	}{{"git", vital}, {"direnv", advisory}} {
		program, err := d.program(tool.name)
		var found []byte
		if err == nil {
			found, err = exec.CommandContext(ctx, program, "version").Output()
		}
		d.check(tool.name, tool.isVital, strings.TrimPrefix(strings.TrimSpace(string(found)), "git version "), err)
	}
	var err error
	if !d.direnvHooked() {
		err = withHint(errors.New("direnv is not hooked into your shell"), d.hookFix())
	}
	d.check("direnv hook", advisory, "direnv is hooked into your shell", err)
	if err = nil; !d.secondLayer() {
		err = withHint(errors.New("where direnv fails, agents run WITHOUT a box"), "see `boxenv hook --help`")
	}
	d.check("boxenv hook", advisory, "agents are boxed even where direnv fails", err)
}

func (d *doctor) checkKeys() {
	vault := vaultOf(d.Project)
	if kind, err := vault.Store(); err != nil || kind != "" {
		values, err := vault.Load()
		d.check("keys", vital, fmt.Sprintf("%d in the %s", len(values), storeName(kind)), err)
		return
	}
	found, err := "the keyring is unlocked", keys.ProbeKeyring()
	if errors.Is(err, keys.ErrNoKeyring) {
		found, err = "there is no Secret Service, so keys go in the file store", nil
	}
	d.check("keys", advisory, found, err)
}

func (d *doctor) checkAgent(ctx context.Context, name string) {
	path, err := findProgram(d.AgentSearch(), name)
	if err != nil {
		d.check(name, advisory, "", withHint(errors.Unwrap(err), "install it, or take it out of `agents` in your config"))
		return
	}
	found := path
	if quick := d.Policy.Profiles.Agents[name].Quick; len(quick) > 0 && !d.failed {
		found += " starts in the box"
		if err = d.tryInBox("/bin/sh", "-c", `exec "$@" </dev/null >/dev/null 2>&1`, "sh", path, quick[0]); err != nil {
			err = withHint(err, "`boxenv run -- "+name+" "+quick[0]+"` shows why")
		}
	}
	d.check(name, advisory, found, err)
	if d.inProject {
		d.check(name, advisory, "typing it reaches the wrapper", d.reachesWrapper(ctx, name))
	}
}
