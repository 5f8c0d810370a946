package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
)

// draftJob is one of the draft commands, with its draft locked.
type draftJob struct {
	here

	draft       *draft.Draft
	checkpoints checkpoint.Store
}

func draftCommand() *cobra.Command {
	var yes bool
	var branch string
	apply := draftSubcommand("apply", "Bring a draft's files and commits into the project", func(ctx context.Context, job draftJob) error {
		if branch != "" {
			return job.applyAsBranch(ctx, branch)
		}
		return job.apply(ctx)
	})
	apply.Flags().StringVar(&branch, "branch", "", "only bring its commits, as this new branch, and keep the draft")
	apply.Flags().BoolP("yes", "y", false, "accepted for scripts; apply does not ask")
	discard := draftSubcommand("discard", "Delete a draft", func(_ context.Context, job draftJob) error {
		if err := confirm("delete draft "+job.draft.Name+" and all its work, for good?", yes); err != nil {
			return err
		}
		if err := job.draft.Discard(job.checkpoints); err != nil {
			return err
		}
		say("discarded draft " + job.draft.Name)
		return nil
	})
	discard.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd := &cobra.Command{
		Use:   "draft",
		Short: "Manage the runs whose writes were kept aside",
		Long: `A draft keeps a run's writes, commits included, aside until you apply them.
Start one with "boxenv run --draft", and enter it again with --draft=NAME.
NAME may be left out when there is only one draft.`,
	}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the drafts", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return listDrafts() }},
		draftSubcommand("diff", "Show what a draft has changed", func(ctx context.Context, job draftJob) error { return job.diff(ctx) }),
		apply, discard, draftExecCommand(),
	)
	return cmd
}

func draftSubcommand(name, short string, do func(context.Context, draftJob) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " [NAME]", Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := openLoosely()
			if err != nil {
				return err
			}
			job := draftJob{here: h}
			if job.checkpoints, err = h.checkpoints(); err != nil {
				return err
			}
			name, err := h.pickDraft(strings.Join(args, ""))
			if err != nil {
				return err
			}
			if job.draft, err = draft.Open(h.Project, name); err != nil {
				return err
			}
			defer job.draft.Close()
			return do(cmd.Context(), job)
		},
	}
}

func (h here) pickDraft(name string) (string, error) {
	if name != "" {
		return name, nil
	}
	all, err := draft.List(h.Project)
	switch {
	case err != nil:
		return "", err
	case len(all) == 0:
		return "", withHint(errors.New("this project has no draft"), "start one with `boxenv run --draft -- claude`")
	case len(all) > 1:
		return "", withHint(fmt.Errorf("there are %d drafts, so name one", len(all)), "`boxenv draft list` shows the names")
	}
	return all[0].Name, nil
}

func listDrafts() error {
	h, err := openLoosely()
	if err != nil {
		return err
	}
	all, err := draft.List(h.Project)
	if err == nil && len(all) == 0 {
		say("this project has no draft; start one with `boxenv run --draft -- claude`")
	}
	for _, d := range all {
		line := fmt.Sprintf("%-12s started %s", d.Name, d.Created.Format("Jan _2 15:04"))
		if d.Branch != "" {
			line += " on " + d.Branch
		}
		if d.Applying != "" {
			line += "; partly applied, so run `boxenv draft apply " + d.Name + "` again"
		}
		out(line)
	}
	return err
}

// withWork reads the draft, and keeps what was read from being pruned while do runs.
func (job draftJob) withWork(ctx context.Context, do func(*draft.Work) error) error {
	boxed := job.checkpoints.Git.Elsewhere(job.Host.Self, "draft", "exec", job.draft.Name)
	boxed.Env = os.Environ()
	return job.checkpoints.Locked(func() error {
		work, err := job.draft.Work(ctx, job.checkpoints, boxed)
		if err != nil {
			return err
		}
		return do(work)
	})
}

func (job draftJob) diff(ctx context.Context) error {
	var work *draft.Work
	// Printing waits until the lock is released, because a pager must not hold up the next launch.
	if err := job.withWork(ctx, func(w *draft.Work) error { work = w; return nil }); err != nil {
		return err
	}
	if work.Changes.Empty() {
		say("draft " + job.draft.Name + " has changed nothing")
	} else {
		say("draft " + job.draft.Name + " has changed " + summarize(work.Changes))
	}
	job.patcher().changes(ctx, work.Changes, work.Boxed, func(change checkpoint.Change) (side, side) {
		return stored(ctx, job.checkpoints, work.Base, change.Old), stored(ctx, job.checkpoints, work.Tree, change.New)
	})
	sayLeftBehind(work)
	return nil
}

func sayLeftBehind(work *draft.Work) {
	if len(work.LeftBehind) > 0 {
		say("what the draft did in " + strings.Join(few(work.LeftBehind), ", ") + " is not applied, because git does not track it")
	}
}
