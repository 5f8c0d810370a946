package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/workspace/draft"
)

func draftCommand() *cobra.Command {
	var yes bool
	var branch string
	named := func(use, short string, do func(ctx context.Context, s *session.Session, name string) error) *cobra.Command {
		return &cobra.Command{
			Use: use + " [NAME]", Short: short, Args: cobra.MaximumNArgs(1),
			RunE: inSession(func(ctx context.Context, s *session.Session, args []string) error {
				return do(ctx, s, strings.Join(args, ""))
			}),
		}
	}
	apply := named("apply", "Merge a draft's files and commits into the project",
		func(ctx context.Context, s *session.Session, name string) error {
			if branch != "" {
				return s.Branch(ctx, name, branch)
			}
			return s.Apply(ctx, name, yes)
		})
	apply.Flags().StringVar(&branch, "branch", "", "only make this new branch of its work, and keep the draft")
	apply.Flags().BoolVarP(&yes, "yes", "y", false, "delete the draft even if it holds something that is not applied")
	discard := named("discard", "Delete a draft",
		func(ctx context.Context, s *session.Session, name string) error { return s.Discard(ctx, name, yes) })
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
			func(ctx context.Context, s *session.Session, name string) error {
				return s.DiffDraft(ctx, name, nil, nil)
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
	all, err := draft.List(s.Project)
	if err == nil && len(all) == 0 {
		user.Say("this project has no draft; start one with `boxenv run --draft -- claude`")
	}
	for _, d := range all {
		line := fmt.Sprintf("%-12s started %s", d.Name, d.Created.Format("Jan _2 15:04"))
		if d.Branch != "" {
			line += " on " + d.Branch
		}
		if ticket, _ := d.Ticket(); ticket.Machine != "" {
			line += "; its work is on " + ticket.Machine
		}
		if d.Applying != "" {
			line += "; partly applied, so run `boxenv draft apply " + d.Name + "` again"
		}
		user.Print(line)
	}
	return err
}
