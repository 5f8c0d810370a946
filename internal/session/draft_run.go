package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/patch"
)

// NewDraft stands for a draft that has no name yet.
const NewDraft = "new"

func (r *run) openDraft(ctx context.Context) error {
	if r.git.Path == "" {
		return r.facts.Err
	}
	name := r.Draft
	if name == NewDraft {
		name = ""
	}
	d, err := draft.Open(r.Project, name)
	r.draft = d
	if err == nil {
		if err := r.bringBack(ctx, d); err != nil {
			return err
		}
		return d.Enter()
	}
	if !errors.Is(err, draft.ErrNotFound) {
		return err
	}
	r.isNewDraft = true
	return d.Create(ctx, checkpoint.Of(r.Project, r.git), r.facts, r.Coverage(), func(tree, upper, work string) bool {
		return r.wall.CanLayer([]plan.Mount{{Source: tree, Upper: upper, Work: work}})
	})
}

// reportDraft says what a run has left in its draft, and discards a new one that has nothing.
func (r *run) reportDraft(ctx context.Context) {
	job, name := draftJob{r.Session, r.draft, checkpoint.Of(r.Project, r.git)}, r.draft.Name
	if err := r.draft.CheckWhole(); err != nil {
		r.Warn(err)
		return
	} else if r.isNewDraft && r.draft.Untouched() {
		r.Warn(r.draft.Discard(job.checkpoints))
		return
	}
	work, err := job.withWork(ctx, func(work *draft.Work) error {
		work.Summarise(ctx)
		return nil
	})
	if err == nil && r.isNewDraft && work.Changes.Empty() && len(work.LeftBehind)+len(work.Controls) == 0 {
		r.Warn(r.draft.Discard(job.checkpoints))
		return
	}
	if r.Warn(err); err == nil && !work.Changes.Empty() {
		r.Say("draft " + name + " has changed " + patch.Summary(work.Changes))
	} else if err == nil && len(work.LeftBehind)+len(work.Controls) > 0 {
		r.Say("draft " + name + " has changed only " + strings.Join(ui.Few(slices.Concat(work.LeftBehind, work.Controls)), ", "))
	}
	r.Hint(fmt.Sprintf("`boxenv draft diff %[1]s` shows it, `boxenv draft apply %[1]s` takes it, and BOXENV_DRAFT=%[1]s enters it again", name))
}

// ExecInDraft is how another boxenv, which holds the locks, runs git on a draft's repository: with no network, keys or agents.
func (s *Session) ExecInDraft(ctx context.Context, name string, command []string) (int, error) {
	// A boxenv that another one starts begins in /, and is given the project's root after the draft's name.
	name, root, _ := strings.Cut(name, ":")
	s.Host.Dir = cmp.Or(root, s.Host.Dir)
	if err := s.Locate(project.Find); err != nil {
		return 0, err
	}
	s.Policy, _ = policy.Load(s.Project, policy.Flags{}) // The other has said what is wrong with it.
	d, err := draft.Find(s.Project, name)
	if err != nil {
		return 0, err
	}
	purpose, err := s.inDraft(ctx, d, command)
	if err != nil {
		return 0, err
	}
	return s.RunPlain(ctx, purpose)
}

// inDraft cuts the session's policy down to what such a box needs, and returns its purpose.
func (s *Session) inDraft(ctx context.Context, d *draft.Draft, command []string) (plan.Run, error) {
	program, err := s.Git()
	facts := gitfacts.Facts{Layout: s.Project.Layout()}
	if err == nil {
		facts.Config, err = program.Repo(facts.Layout).Config(ctx) // The user's ignore rules have to hold there.
	}
	s.Policy.Net, s.Policy.Agents, s.Policy.SharedHome, s.Policy.GVisor = policy.NetNone, nil, false, d.NeedsGVisor()
	s.Policy.Share, s.Policy.Limits, s.Policy.ColdCaches = nil, policy.Limits{}, true
	return plan.Run{Command: command, Draft: d, Git: facts, Controls: facts.Controls(s.Project.Dirs.Home)}, err
}
