package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"boxenv/envrc"
)

// reachesWrapper checks PATH as this shell has it, then asks a new shell about aliases and functions.
func (d *doctor) reachesWrapper(ctx context.Context, name string) error {
	first, _ := d.Host.Tree.Search(d.Host.Env["PATH"], nil).Find(name)
	if !d.install().IsWrapper(d.Host.Tree.Canonical(first)) {
		return withHint(fmt.Errorf("typing it runs %s WITHOUT a box", first), d.wrapperFix(ctx))
	}
	shell, ok := d.HostSearch().Find(filepath.Base(d.Host.Env["SHELL"]))
	if !ok {
		return nil
	}
	args := []string{"-ic", `alias "$1" || typeset -f "$1"`, "sh", name}
	if filepath.Base(shell) == "fish" {
		args = []string{"-ic", "functions --no-details $argv[1]", name}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, args...)
	// An interactive shell would take over the terminal.
	cmd.SysProcAttr, cmd.WaitDelay, cmd.Dir = &syscall.SysProcAttr{Setsid: true}, time.Second, d.Project.Dirs.Home
	definition, _ := cmd.Output() // It fails when there is none.
	if len(envrc.Bypasses(string(definition), []string{name}, d.Project.Dirs.Data)) > 0 {
		return withHint(errors.New("an alias or function runs it by its path, WITHOUT a box"),
			"in your shell's start-up file, make that alias call plain `"+name+"`")
	}
	return nil
}

func (d *doctor) wrapperFix(ctx context.Context) string {
	file, err := d.readEnvrc(ctx)
	if err != nil {
		return cmp.Or(hintFor(err), err.Error())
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
	return "something changed PATH after direnv, or .envrc ends early; run `direnv reload`"
}
