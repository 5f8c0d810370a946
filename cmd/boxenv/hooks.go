package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/hooks"
	"boxenv/internal/session"
	"boxenv/internal/setup/enrol"
	"boxenv/internal/setup/hookcheck"
	"boxenv/internal/workspace/git/gitfacts"
)

func hooksCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hooks", Short: "Manage the git hooks that keep keys out of commits"}
	cmd.AddCommand(
		&cobra.Command{
			Use:   "install",
			Short: "Install the hooks, beside any that are there",
			Args:  cobra.NoArgs,
			RunE:  inSession(installHooks),
		},
		&cobra.Command{
			Use:   "uninstall",
			Short: "Remove them again",
			Args:  cobra.NoArgs,
			RunE:  inSession(uninstallHooks),
		},
		&cobra.Command{
			Use:                "run NAME [ARGUMENT...]",
			Short:              "Do the work of one hook; git calls this",
			DisableFlagParsing: true,
			Args:               cobra.MinimumNArgs(1),
			RunE:               runHook,
		},
	)
	return cmd
}

func installHooks(ctx context.Context, s *session.Session, _ []string) error {
	if err := openRepository(ctx, s); err != nil {
		return err
	}
	return enrol.InstallHooks(ctx, s)
}

func uninstallHooks(ctx context.Context, s *session.Session, _ []string) error {
	if err := openRepository(ctx, s); err != nil {
		return err
	}
	if err := s.Hooks().Uninstall(); err != nil {
		return err
	}
	user.Say("removed boxenv's git hooks")
	return nil
}

func openRepository(ctx context.Context, s *session.Session) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	if s.Project.Git.Dir == "" {
		return errors.New("this project is not a git repository, so it has no hooks")
	}
	return nil
}

func runHook(cmd *cobra.Command, args []string) error {
	name := args[0]
	switch name {
	case hooks.PreCommit:
		return hookcheck.PreCommit(cmd.Context(), user)
	case hooks.PrePush:
		return hookcheck.PrePush(cmd.Context(), user, args[1:])
	case hooks.PostCheckout:
		afterCheckout(cmd.Context(), firstArg(args[1:]))
		return nil
	}
	return errors.New("the hooks are " + strings.Join(hooks.Names(), ", "))
}

// afterCheckout never fails the checkout.
func afterCheckout(ctx context.Context, earlierHead string) {
	s, err := session.New(user, ".")
	if err != nil || earlierHead == "" {
		// There is no session in a box, where the run's guard does this work.
		return
	}
	// Git passes only zeros when it has made a work tree.
	if gitfacts.IsZero(earlierHead) {
		enrol.Worktree(ctx, s)
		return
	}
	s.Warn(s.CheckWorkTree(ctx))
}
