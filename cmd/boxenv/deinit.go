package main

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

func deinitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "deinit",
		Short: "Undo init; the project's keys and its agents' history are kept",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return withdraw(cmd.Context()) },
	}
}

func withdraw(ctx context.Context) error {
	h, err := locate(project.ToEnrol)
	if err != nil {
		return err
	}
	file, err := h.readEnvrc(ctx)
	if err != nil {
		return err
	}
	content, err := envrc.Remove(file.content)
	if err != nil {
		return err
	}
	if content == file.content && !h.Project.Record.Enrolled() {
		say(h.Project.Root + " is not enrolled; nothing to change")
		return nil
	}
	created := h.Project.CreatedEnvrc()
	switch {
	case created && content == "":
		err = store.Remove(file.path)
	case file.exists:
		err = file.rewrite(ctx, content)
	}
	if err != nil {
		return err
	}
	// Worktrees share one exclude file.
	othersCreated := slices.ContainsFunc(h.Project.Record.Trees, func(e project.Enrolment) bool {
		return e.CreatedEnvrc && string(e.Root) != h.Project.Root
	})
	if created && !othersCreated && h.Project.Git.Dir != "" {
		if err := h.Project.Git.Unexclude(envrc.FileName); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(h.install().Wrappers(h.Project.TreeID())); err != nil {
		return err
	}
	if err := h.Project.Withdraw(); err != nil {
		return err
	}
	// Worktrees share the hooks too.
	if !h.Project.Git.Linked() || !h.Project.Record.Enrolled() {
		if err := h.uninstallHooks(); err != nil {
			return err
		}
	}
	say("agents in " + h.Project.Root + " now run WITHOUT a box; its keys and history are kept")
	return nil
}
