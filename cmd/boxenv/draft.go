package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/history"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

func draftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "draft",
		Short: "Manage the runs whose writes were kept aside",
		Long: `A draft keeps a run's writes, commits included, aside until you apply them.
Start one with "boxenv run --draft", and enter it again with --draft=NAME.
NAME may be left out when there is only one draft.`,
	}
	list := &cobra.Command{Use: "list", Short: "List the drafts", Args: cobra.NoArgs, RunE: inSession(listDrafts)}
	cmd.AddCommand(list, diffDraftCommand(), applyDraftCommand(), discardDraftCommand(), execInDraftCommand())
	return cmd
}

// draftAction is work on one draft. The name is empty if the user has left it out.
type draftAction func(ctx context.Context, h history.History, name string) error

func draftSubcommand(verb, short string, do draftAction) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " [NAME]",
		Short:             short,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completion(draftNames),
		RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
			h, err := s.OpenHistory(ctx)
			if err != nil {
				return err
			}
			return do(ctx, h, firstArg(args))
		}),
	}
}

func diffDraftCommand() *cobra.Command {
	diff := func(ctx context.Context, h history.History, name string) error {
		return h.DiffDraft(ctx, name, nil, nil)
	}
	return draftSubcommand("diff", "Show what a draft has changed", diff)
}

func applyDraftCommand() *cobra.Command {
	var yes bool
	var branch string
	apply := func(ctx context.Context, h history.History, name string) error {
		if branch != "" {
			return h.Branch(ctx, name, branch)
		}
		return h.Apply(ctx, name, yes)
	}
	cmd := draftSubcommand("apply", "Merge a draft's files and commits into the project", apply)
	cmd.Flags().StringVar(&branch, "branch", "", "only make this new branch of its work, and keep the draft")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "delete the draft even if it holds something that is not applied")
	return cmd
}

func discardDraftCommand() *cobra.Command {
	var yes bool
	discard := func(_ context.Context, h history.History, name string) error { return h.Discard(name, yes) }
	cmd := draftSubcommand("discard", "Delete a draft", discard)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// execInDraftCommand is how boxenv itself runs git in a draft's box.
func execInDraftCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "exec NAME COMMAND...",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(2),
		RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
			status, err := s.ExecInDraft(ctx, args[0], args[1:])
			return exitWith(status, err)
		}),
	}
}

func listDrafts(ctx context.Context, s *session.Session, _ []string) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	return history.ListDrafts(s.UI, s.Project)
}
