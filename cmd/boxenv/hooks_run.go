package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"boxenv/envrc"
	"boxenv/hooks"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git"
)

func hookRunCommand() *cobra.Command {
	return &cobra.Command{
		Use: "run NAME [ARGUMENT...]", Short: "Do the work of one hook; git calls this",
		DisableFlagParsing: true, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case hooks.PreCommit, hooks.PrePush:
				return checkHook(cmd.Context(), args[0], strings.Join(args[1:min(2, len(args))], ""))
			case hooks.PostCheckout:
				// Git passes no earlier HEAD when it has made a work tree.
				if len(args) > 1 && strings.Trim(args[1], "0") == "" && !inBox() {
					enrolWorktree(cmd.Context())
				}
				return nil
			}
			return errors.New("the hooks are " + strings.Join(hooks.Names(), ", "))
		},
	}
}

func checkHook(ctx context.Context, name, remote string) error {
	check, err := hookCheck()
	if err != nil {
		warnUnchecked(err)
		if !check.InBox {
			return nil
		}
	}
	if check.Secrets != nil {
		defer check.Secrets() // Leave no unlock prompt or warning behind.
	}
	var reasons []string
	if name == hooks.PreCommit {
		reasons, err = check.Commit(ctx)
	} else {
		reasons, err = check.Push(ctx, remote, os.Stdin)
	}
	if err != nil || len(reasons) == 0 {
		return err
	}
	err = errors.New("refused the " + strings.TrimPrefix(name, "pre-") + ":\n" + strings.Join(few(reasons), "\n"))
	if !strings.Contains(err.Error(), "holds the value") {
		return withHint(err, "if you mean it, push from the host")
	}
	return withHint(err, "take the value out of every commit, and read it from the environment; if it is no secret, `boxenv keys rm` it")
}

func warnUnchecked(err error) { say("warning: this was not checked for your keys: " + err.Error()) }

func hookCheck() (hooks.Check, error) {
	dir, err := os.Getwd()
	if err != nil {
		return hooks.Check{}, err
	}
	if inBox() {
		path, err := exec.LookPath("git")
		check := hooks.Check{Repository: git.Program{Path: path, Env: os.Environ()}.InHook(dir), InBox: true}
		data, readErr := os.ReadFile(plan.Secrets)
		var secrets []hooks.Secret
		if err = errors.Join(err, readErr, json.Unmarshal(data, &secrets)); len(secrets) > 0 {
			check.Secrets = func() []hooks.Secret { return secrets }
		}
		return check, err
	}
	h, err := locate(project.Find)
	if err != nil {
		return hooks.Check{}, err
	}
	program, err := h.git()
	check, vault := hooks.Check{Repository: program.InHook(dir)}, vaultOf(h.Project)
	kind, storeErr := vault.Store()
	if err = errors.Join(err, storeErr); err != nil || kind == "" {
		return check, err
	}
	check.Secrets = sync.OnceValue(func() []hooks.Secret {
		values, err := vault.Load()
		if err != nil {
			warnUnchecked(err)
		}
		return hooks.Secrets(values)
	})
	go check.Secrets()
	return check, nil
}

// enrolWorktree never fails the checkout, but says so when the new worktree is left without wrappers.
func enrolWorktree(ctx context.Context) {
	h, err := locate(project.ToEnrol)
	if err != nil || !h.Project.Git.Linked() || !h.Project.Record.Enrolled() {
		return
	}
	if h.Policy, err = policy.User(h.Project.Dirs); err == nil {
		err = h.enrolLikeSiblings(ctx)
	}
	if err != nil {
		say("agents in " + h.Project.Root + " are NOT boxed: " + err.Error())
		hint("run `boxenv init` there")
		return
	}
	say("enrolled " + h.Project.Root)
}

// enrolLikeSiblings trusts a checked-out .envrc only if the user has allowed the same text in another work tree.
func (h here) enrolLikeSiblings(ctx context.Context) error {
	file, err := h.readEnvrc(ctx)
	if err != nil {
		return err
	}
	if file.exists {
		if wanted, _ := envrc.Add(file.content); wanted != file.content {
			return errors.New("its .envrc is tracked, and does not end with boxenv's block")
		}
		if !h.allowedElsewhere(ctx, file.content) {
			return errors.New("its .envrc differs from the one that you have allowed")
		}
		if err := file.direnv.Allow(ctx, h.Project.Root); err != nil {
			return err
		}
	}
	_, err = h.enrolEnvrc(ctx, file)
	return err
}

func (h here) allowedElsewhere(ctx context.Context, content string) bool {
	for _, tree := range h.Project.Record.Trees {
		h.Project.Root = string(tree.Root)
		if other, err := h.readEnvrc(ctx); err == nil && other.allowed && other.content == content {
			return true
		}
	}
	return false
}
