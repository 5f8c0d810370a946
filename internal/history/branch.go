package history

import (
	"context"

	"boxenv/internal/base/text"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// Branch gives the user a draft's work as a new branch, and keeps the draft. It changes no file of the work tree.
func (h History) Branch(ctx context.Context, name, branch string) error {
	checkpoints, err := h.openCheckpoints()
	if err != nil {
		return err
	}
	d, err := h.lockWholeDraft(ctx, name)
	if err != nil {
		return err
	}
	defer d.Close()

	return checkpoints.Locked(func() error {
		work, err := h.readDraft(ctx, d, checkpoints)
		if err != nil {
			return err
		}
		return h.makeBranch(ctx, checkpoints.Git, work, d.Name, branch)
	})
}

func (h History) makeBranch(ctx context.Context, program git.Program, work *draft.Work, name, branch string) error {
	facts := h.Guard.Inspect(ctx, h.Project, program, gitinspect.Offline)
	start := h.Guard.JournalStart(ctx, program, facts)

	// The guard notes the guarded files in the new commits, so that it holds them when a checkout brings them in.
	var commits int
	var hasExtraCommit bool
	err := journal.ExamineAround(ctx, start, func() error {
		var err error
		commits, hasExtraCommit, err = work.Branch(ctx, branch)
		return err
	})
	if err != nil {
		return err
	}

	h.Say("branch " + branch + " has " + describeBranch(name, commits, hasExtraCommit) + "; the draft is kept")
	h.Hint("the guard has not checked it, so read `git diff HEAD..." + branch + "` before you merge")
	return nil
}

// describeBranch says what a draft's branch has: its own commits, and perhaps one for the files that it had not
// committed.
func describeBranch(name string, commits int, hasExtraCommit bool) string {
	own := text.Count(commits, "commit") + " of draft " + name
	switch {
	case !hasExtraCommit:
		return own
	case commits == 0:
		return "the files of draft " + name + ", as one commit"
	default:
		return own + ", and one more with what it had not committed"
	}
}
