package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/bwrap"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
)

func (b *box) runDraft(ctx context.Context, name string) error {
	if name == newDraft {
		name = ""
	}
	job := draftJob{here: b.here}
	var err error
	if job.checkpoints, err = b.checkpoints(); err != nil {
		return err
	}
	job.draft, err = draft.Open(b.Project, name)
	isNew := errors.Is(err, draft.ErrNotFound)
	if err != nil && !isNew {
		return err
	}
	defer job.draft.Close()
	if isNew {
		if err := b.createDraft(ctx, job); err != nil {
			return err
		}
	}
	request := b.request(false, b.scope(b.facts))
	request.Draft = job.draft
	result := b.runUnguarded(request, runlog.Event{Access: "draft", Draft: job.draft.Name, Checkpoint: job.draft.Base})
	empty := false
	name = job.draft.Name
	err = job.withWork(ctx, func(work *draft.Work) error {
		if empty = work.Changes.Empty() && len(work.LeftBehind) == 0; !work.Changes.Empty() {
			say("draft " + name + " has changed " + summarize(work.Changes))
		}
		return nil
	})
	if empty && isNew {
		err = job.draft.Discard(job.checkpoints)
	} else {
		hint("`boxenv draft diff " + name + "` shows it, `boxenv draft apply " + name + "` takes it, and BOXENV_DRAFT=" + name + " enters it again")
	}
	if err != nil {
		printError(err)
	}
	return result
}

// createDraft uses an overlay if one really mounts here, and a copy otherwise.
func (b *box) createDraft(ctx context.Context, job draftJob) error {
	if bwrap.HasOverlay(ctx, b.bwrap) {
		if err := job.draft.Create(ctx, job.checkpoints, b.facts, b.include(), true); err != nil {
			return err
		}
		status, err := b.runPlainly(job.draft, git.Facts{}, []string{"/bin/sh", "-c", ""})
		if err == nil && status == 0 {
			return nil
		}
		if _, cannotMount := errors.AsType[*bwrap.SetupError](err); !cannotMount {
			return errors.Join(cmp.Or[error](err, exitError(status)), job.draft.Discard(job.checkpoints))
		}
		if err := job.draft.Discard(job.checkpoints); err != nil {
			return err
		}
	}
	return job.draft.Create(ctx, job.checkpoints, b.facts, b.include(), false)
}

// runPlainly runs a command in a draft with no network, keys or agents, and prints nothing of its own.
func (h here) runPlainly(d *draft.Draft, facts git.Facts, command []string) (int, error) {
	program, err := h.program("bwrap")
	if err != nil {
		return 0, err
	}
	h.Policy.Net, h.Policy.Agents, h.Policy.SharedHome = policy.NetNone, nil, false
	h.Policy.Share, h.Policy.Limits, h.Policy.ColdCaches = nil, policy.Limits{}, true
	p, err := plan.Build(h.Setting, plan.Run{Command: command, Draft: d, Git: facts})
	if err != nil {
		return 0, err
	}
	return launch.Launch{Bwrap: program, Project: h.Project, Plan: p, Log: func(runlog.Event) {}, Warn: printError}.Run()
}

// draftExecCommand is how the other draft commands, which hold the locks, run git on a draft's repository.
func draftExecCommand() *cobra.Command {
	return &cobra.Command{
		Use: "exec NAME COMMAND...", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := locateOnly(project.Find)
			if err != nil {
				return err
			}
			h.Policy, _ = policy.Load(h.Project, policy.Flags{})
			d, err := draft.Find(h.Project, args[0])
			if err != nil {
				return err
			}
			// The user's ignore rules have to hold there.
			repo, err := h.repo()
			facts := git.Facts{Layout: repo.Layout}
			if err == nil {
				facts.Config, err = repo.Config(cmd.Context())
			}
			if err != nil {
				return err
			}
			status, err := h.runPlainly(d, facts, args[1:])
			return cmp.Or[error](err, exitError(status))
		},
	}
}
