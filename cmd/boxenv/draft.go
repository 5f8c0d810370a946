package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/history"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

func draftCommand() *cobra.Command {
	var yes bool
	var branch string
	named := func(use, short string, do func(ctx context.Context, h history.History, name string) error) *cobra.Command {
		return &cobra.Command{
			Use: use + " [NAME]", Short: short, Args: cobra.MaximumNArgs(1),
			RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
				h, err := s.OpenHistory(ctx)
				if err != nil {
					return err
				}
				return do(ctx, h, strings.Join(args, ""))
			}),
		}
	}
	apply := named("apply", "Merge a draft's files and commits into the project",
		func(ctx context.Context, h history.History, name string) error {
			if branch != "" {
				return h.Branch(ctx, name, branch)
			}
			return h.Apply(ctx, name, yes)
		})
	apply.Flags().StringVar(&branch, "branch", "", "only make this new branch of its work, and keep the draft")
	apply.Flags().BoolVarP(&yes, "yes", "y", false, "delete the draft even if it holds something that is not applied")
	discard := named("discard", "Delete a draft",
		func(_ context.Context, h history.History, name string) error { return h.Discard(name, yes) })
	discard.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd := &cobra.Command{
		Use:   "draft",
		Short: "Manage the runs whose writes were kept aside",
		Long: `A draft keeps a run's writes, commits included, aside until you apply them.
Start one with "boxenv run --draft", and enter it again with --draft=NAME.
NAME may be left out when there is only one draft.`,
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the drafts", Args: cobra.NoArgs, RunE: inSession(listDrafts)},
		named("diff", "Show what a draft has changed",
			func(ctx context.Context, h history.History, name string) error {
				return h.DiffDraft(ctx, name, nil, nil)
			}),
		apply, discard,
		&cobra.Command{
			Use: "exec NAME COMMAND...", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(2),
			RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
				return exitWith(s.ExecInDraft(ctx, args[0], args[1:]))
			}),
		},
	)
	return cmd
}

func listDrafts(ctx context.Context, s *session.Session, _ []string) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	return history.ListDrafts(s.UI, s.Project)
}
