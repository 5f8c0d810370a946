package session

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git/gitfacts"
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
		if err := r.FetchDraft(ctx, d); err != nil {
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
