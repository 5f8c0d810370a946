package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/journal"
)

type undoOptions struct {
	id              string
	yes, redo, list bool
}

func undoCommand() *cobra.Command {
	var options undoOptions
	cmd := &cobra.Command{
		Use:   "undo [PATH...]",
		Short: "Put the project back as it was before the last run",
		Long: `Put files, the index, branches and stashes back as they were before the last
run that changed them. With paths, restore only those files. What undo
overwrites is saved first, and "boxenv undo --redo" brings it back.`,
		RunE: func(cmd *cobra.Command, paths []string) error { return undo(cmd.Context(), options, paths) },
	}
	cmd.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.redo, "redo", false, "undo the last undo")
	cmd.Flags().BoolVar(&options.list, "list", false, "list the checkpoints")
	cmd.Flags().StringVar(&options.id, "checkpoint", "", "restore this checkpoint instead")
	cmd.MarkFlagsMutuallyExclusive("redo", "list", "checkpoint")
	return cmd
}

var errActive = withHint(errors.New("a run is still writing to this project"), "end it first")

func undo(ctx context.Context, options undoOptions, paths []string) error {
	h, err := openLoosely()
	if err != nil {
		return err
	}
	s, err := h.checkpoints()
	if err != nil {
		return err
	}
	if options.list {
		all, err := s.List()
		for _, c := range all {
			out(c.ID + "  " + c.Time.Format("Jan _2 15:04") + "  before " + c.Label)
		}
		return err
	}
	kinds := []checkpoint.Kind{checkpoint.BeforeRun, checkpoint.BeforeApply}
	if options.redo {
		kinds = []checkpoint.Kind{checkpoint.BeforeUndo}
	}
	u, err := h.undoTo(ctx, s, options.id, paths, kinds...)
	switch {
	case options.redo && errors.Is(err, errNoCheckpoint):
		return errors.New("there is no undo to take back")
	case err != nil:
		return err
	case journal.Active(h.Project):
		return errActive
	}
	if err := confirmUndo(ctx, u, options.yes); err != nil {
		return err
	}
	return s.Locked(func() error {
		if journal.Active(h.Project) {
			return errActive
		}
		return restore(ctx, u, options.redo)
	})
}

func confirmUndo(ctx context.Context, u checkpoint.Undo, yes bool) error {
	for _, path := range u.Paths {
		if slices.ContainsFunc(u.Target.Uncovered(), func(uncovered string) bool { return hostfs.Within(path, uncovered) }) {
			return withHint(errors.New("git ignores "+path+", and the checkpoint does not cover it"), "checkpoint.include covers it for later runs")
		}
	}
	if yes {
		return nil
	}
	pending, err := u.Pending(ctx)
	if err != nil || pending.Empty() {
		return err
	}
	say("undo takes back all that has changed since " + describe(u.Target) + ", your own edits too:")
	for _, line := range few(list(pending)) {
		detail(line)
	}
	return confirm("undo?", false)
}

func restore(ctx context.Context, u checkpoint.Undo, redo bool) error {
	reverted, lost, err := u.Run(ctx)
	switch {
	case err != nil:
		return withHint(fmt.Errorf("undo is not finished: %w", err), "nothing is lost; fix that, and run the same command again")
	case reverted.Empty() && len(u.Paths) > 0:
		say("nothing at those paths differs from " + describe(u.Target))
	case reverted.Empty():
		say("the project is already as in " + describe(u.Target))
		hint("`boxenv undo --redo` takes back an undo, and `boxenv undo --list` shows older checkpoints")
	case redo:
		say("took back the undo")
	default:
		say("took back the changes to " + summarize(reverted) + "; `boxenv undo --redo` brings them back")
	}
	if len(lost) > 0 {
		return errors.New("the remote no longer has the commits of " + strings.Join(few(lost), ", "))
	}
	return nil
}
