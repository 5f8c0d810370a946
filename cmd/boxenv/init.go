package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

func initCommand() *cobra.Command {
	var net string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Enrol this project, so that its agents run in a box",
		Long: `Enrol this project: add one marked block at the end of .envrc, through which
direnv puts the agents' wrappers on PATH, and install the git hooks. A .envrc that
init creates is kept out of git. Running init again changes nothing, and
"boxenv deinit" undoes it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return enrol(cmd.Context(), net) },
	}
	cmd.Flags().StringVar(&net, "net", "", "set this project's network: open, public, allowlist or none")
	return cmd
}

// envrcFile is a project's .envrc as it was found.
type envrcFile struct {
	path    string
	content string
	exists  bool
	allowed bool
	direnv  envrc.Direnv
}

func (h here) readEnvrc(ctx context.Context) (envrcFile, error) {
	direnv, err := h.program("direnv")
	f := envrcFile{path: filepath.Join(h.Project.Root, envrc.FileName), direnv: envrc.Direnv(direnv)}
	if err != nil {
		return f, err
	}
	if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	data, err := store.Read(os.OpenFile, f.path, text.MaxFile)
	if err != nil {
		return f, err
	}
	f.content, f.exists = string(data), true
	f.allowed, err = f.direnv.Allowed(ctx, h.Project.Root)
	return f, err
}

// rewrite saves content. It approves no line that the user has not approved.
func (f envrcFile) rewrite(ctx context.Context, content string) error {
	if f.exists && content == f.content {
		return nil
	}
	if err := store.Write(f.path, []byte(content), 0o644); err != nil || f.exists && !f.allowed {
		return err
	}
	return f.direnv.Allow(ctx, filepath.Dir(f.path))
}

func enrol(ctx context.Context, net string) error {
	mode, err := policy.ParseNet(net)
	if net != "" && err != nil {
		return err
	}
	h, err := locate(project.ToEnrol)
	if err != nil {
		return err
	}
	if h.Policy, err = policy.User(h.Project.Dirs); err != nil {
		return err
	}
	file, err := h.readEnvrc(ctx)
	if err != nil {
		return err
	}
	if net != "" {
		if err := policy.EditLocal(h.Project, func(config policy.Text) policy.Text { return config.Set("net.mode", string(mode)) }); err != nil {
			return err
		}
		say("set this project's network to " + string(mode) + ", in " + policy.LocalFile(h.Project))
	}
	changed, err := h.enrolEnvrc(ctx, file)
	if err != nil {
		return err
	}
	h.reportEnrolment(ctx, file, changed)
	if h.Project.Git.Dir == "" {
		return nil
	}
	return h.installHooks(ctx)
}

// enrolEnvrc records the work tree and gives its .envrc the block. It reports whether that changed the file.
func (h *here) enrolEnvrc(ctx context.Context, file envrcFile) (bool, error) {
	content, err := envrc.Add(file.content)
	if err := errors.Join(err, h.checkSelf(), file.direnv.CanLoad(ctx, h.Project.Root)); err != nil {
		return false, err
	}
	// .envrc comes last, so that an init that is cut short can be run again.
	if err := errors.Join(h.install().WriteLoader(h.Policy.Agents), h.Project.Enrol(!file.exists)); err != nil {
		return false, err
	}
	if h.Project.CreatedEnvrc() && h.Project.Git.Dir != "" {
		if err := h.Project.Git.Exclude(envrc.FileName); err != nil {
			return false, err
		}
	}
	if err := file.rewrite(ctx, content); err != nil {
		return false, err
	}
	_, err = h.refreshWrappers()
	return content != file.content, err
}

func (h here) reportEnrolment(ctx context.Context, file envrcFile, changed bool) {
	agents := strings.Join(h.Policy.Agents, " and ")
	if changed {
		say("enrolled " + h.Project.Root)
	} else {
		say(h.Project.Root + " is enrolled already")
	}
	if repo, err := h.repo(); changed && err == nil && h.Project.Git.Dir != "" {
		if tracked, _ := repo.Tracks(ctx, envrc.FileName); tracked {
			say(".envrc is tracked, so commit and push it before a run may write")
		}
	}
	if above := h.envrcAbove(); above != "" && !file.exists {
		say(fmt.Sprintf("direnv now loads this .envrc instead of %s; to load both, put `source_up` before the block", above))
	}
	switch {
	case h.secondLayer() && (file.exists && !file.allowed || !h.direnvHooked()):
		say("boxenv's hook boxes " + agents + " in this shell; direnv does not load this .envrc yet, and `boxenv doctor` says why")
	case file.exists && !file.allowed:
		say("direnv does not trust this .envrc, so " + agents + " are NOT boxed yet")
		hint("read it, then run `direnv allow`")
	case !h.direnvHooked():
		say("direnv's hook is not in your shell's start-up file; without it, " + agents + " are NOT boxed")
		hint(h.hookFix())
	case changed:
		say("from your next prompt, typing " + agents + " here runs them in a box; `boxenv doctor` checks that")
	}
}

func (h here) envrcAbove() string {
	for dir := h.Project.Root; dir != "/"; {
		dir = filepath.Dir(dir)
		if path := filepath.Join(dir, envrc.FileName); h.Host.Tree.Exists(path) {
			return path
		}
	}
	return ""
}
