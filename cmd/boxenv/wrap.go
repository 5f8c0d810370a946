package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// wrapName is boxenv's second name, for editors that put one program in front of an agent's command.
const wrapName = "boxenv-wrap"

func passThrough(use, short string, do func(context.Context, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use + " COMMAND [ARGUMENT...]", Short: short, DisableFlagParsing: true, Annotations: map[string]string{runsCommand: ""},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == "--" {
				args = args[1:]
			}
			if len(args) == 0 || args[0] == "" || args[0][0] == '-' {
				return cmd.Help()
			}
			return do(cmd.Context(), args)
		},
	}
}

func wrapCommand() *cobra.Command {
	return passThrough("wrap", "Run a command in a box if this project is enrolled, and as it is otherwise", wrap)
}

// wrap is what the shims call, from any folder.
func wrap(ctx context.Context, args []string) error {
	h, err := locateOnly(project.Find)
	switch {
	case inBox():
		h.Host.Env = map[string]string{"PATH": os.Getenv("PATH")}
		return h.replaceWith(args)
	case h.Host.Self == "":
		return err
	case !h.enrolled() && !errors.Is(err, project.ErrRecord):
		h.Project = project.Project{Dirs: h.Project.Dirs}
		return h.replaceWith(args)
	case err != nil:
		return withHint(fmt.Errorf("not running %s, because this folder should be boxed and cannot be: %w", args[0], err), "run `boxenv init` in the project's root")
	}
	// A shim stands for every project's agents, and this may be only another's.
	if h.Policy, err = policy.Load(h.Project, policy.Flags{}); err == nil && !strings.Contains(args[0], "/") && !slices.Contains(h.Policy.Agents, args[0]) {
		return h.replaceWith(args)
	}
	return run(ctx, runOptions{draft: os.Getenv("BOXENV_DRAFT"), showProgram: true}, args)
}

// enrolled also trusts boxenv's block in a .envrc, which is all that a moved, cloned or damaged project has.
func (h here) enrolled() bool {
	for dir := h.Host.Dir; dir != "/" && !h.Project.Record.Enrolled(); dir = filepath.Dir(dir) {
		if envrc.HasBlock(dir) {
			return true
		}
	}
	return h.Project.Record.Enrolled()
}

// replaceWith becomes the real program behind the wrappers.
func (h here) replaceWith(args []string) error {
	program := args[0]
	if !strings.Contains(program, "/") {
		var ok bool
		if program, ok = h.Host.Tree.Search(h.Host.Env["PATH"], []string{h.install().Wrappers("")}).Find(program); !ok {
			return &plan.NotFoundError{Name: args[0]}
		}
	}
	err := syscall.Exec(program, args, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) {
		err = syscall.Exec("/bin/sh", append([]string{"sh", program}, args[1:]...), os.Environ())
	}
	return fmt.Errorf("cannot run %s: %w", program, err)
}
