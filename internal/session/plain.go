package session

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/session/monitor"
	"boxenv/internal/session/survey"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file runs the boxes that boxenv needs for its own ends: to read a draft with git, to fetch one from a machine,
// and for `doctor`. Such a plain box has no keys, log or broker, and prints nothing of its own. It does not pass the
// gate, so it can never write the user's folders.

// RunPlain runs a command in a plain box, and returns its exit status. If stderr is nil, the command gets the user's.
func (s *Session) RunPlain(ctx context.Context, purpose plan.Run, stderr *os.File) (int, error) {
	owned := newResources()
	defer owned.release()

	spec, err := s.specifyPlain(purpose, stderr)
	if err != nil {
		return 0, err
	}
	return s.runPlainBox(ctx, spec, owned)
}

// specifyPlain plans a plain box.
func (s *Session) specifyPlain(purpose plan.Run, stderr *os.File) (boxSpec, error) {
	if purpose.Writable {
		return boxSpec{}, errors.New("only a run that has passed the gate can write the project")
	}
	maker, err := s.Wall()
	if err != nil {
		return boxSpec{}, err
	}

	// No program gets an inner box, because there is no broker to give it its network.
	inputs := s.Inputs
	inputs.Policy.Programs = nil
	inputs.Policy.ConfinePackages = false
	purpose.EnvSources.Earlier = monitor.WithheldEarlier(s.Project)
	boxPlan, err := plan.Build(inputs, purpose)
	if err != nil {
		return boxSpec{}, err
	}
	return boxSpec{wall: maker, plan: boxPlan, stderr: stderrOr(stderr)}, nil
}

// runPlainBox makes a plain box, runs its command, and returns once the box is gone.
func (s *Session) runPlainBox(ctx context.Context, spec boxSpec, owned *resources) (int, error) {
	b := s.newBox(spec, owned.signals)
	owned.box = b
	defer func() {
		b.end()
		b.free()
		owned.closeMachine()
	}()

	envFiles := monitor.NewEnvFiles(s.Inputs, spec.plan, gitfacts.Facts{})
	if err := b.expose(); err != nil {
		return 0, err
	}
	if err := b.openNetwork(func(runlog.Event) {}, nil); err != nil {
		return 0, err
	}
	if _, err := b.fillHome(); err != nil {
		return 0, err
	}
	if err := b.build(); err != nil {
		return 0, err
	}
	guest.Catch(b.signals)

	// As in a launch, the sockets are set up while the last mounts are made.
	var beside sync.WaitGroup
	var attachErr error
	beside.Go(func() { attachErr = b.net.Attach(b.sandbox) })
	mountErr := b.sandbox.Enclose(s.gitFilter(survey.Trees{}, spec.plan, envFiles))
	beside.Wait()
	if mountErr != nil {
		return 0, mountErr
	}
	if attachErr != nil {
		return 0, attachErr
	}

	if err := b.start(nil); err != nil {
		return 0, err
	}
	return b.wait(ctx, b.newMonitor(&state{}, envFiles))
}

// ExecInDraft runs a command in a plain box that has a draft in the project's place. It is how another boxenv, which
// has taken the locks, runs git on a draft's repository.
//
// That one starts this process in /, so name is the draft's name, a colon, and the project's root.
func (s *Session) ExecInDraft(ctx context.Context, name string, command []string) (int, error) {
	name, root, _ := strings.Cut(name, ":")
	if root != "" {
		s.Host.Dir = root
	}
	if err := s.Locate(project.Find); err != nil {
		return 0, err
	}
	_ = s.loadPolicy(policy.Flags{}) // The other boxenv has said what is wrong with it.

	d, err := draft.Find(s.Project, name)
	if err != nil {
		return 0, err
	}
	reader, purpose, err := s.forDraftBox(ctx, d, command)
	if err != nil {
		return 0, err
	}
	return reader.RunPlain(ctx, purpose, nil)
}

// forDraftBox returns the purpose of a plain box that works on a draft, and a session to make it with. That session's
// policy gives no network, no agent and no share.
func (s *Session) forDraftBox(ctx context.Context, d *draft.Draft, command []string) (*Session, plan.Run, error) {
	program, err := s.Git()
	if err != nil {
		return nil, plan.Run{}, err
	}
	// The box gets git's config, because the user's own ignore rules have to apply there too.
	facts := gitfacts.Facts{Layout: s.Project.Layout()}
	facts.Config, err = program.Repo(facts.Layout).Config(ctx)
	if err != nil {
		return nil, plan.Run{}, err
	}
	purpose := plan.Run{Command: command, Draft: d, Git: facts, Controls: facts.Controls(s.Project.Dirs.Home)}

	narrow := *s
	narrow.Policy.Net = policy.NetNone
	narrow.Policy.Agents = nil
	narrow.Policy.Share = nil
	narrow.Policy.SharedHome = false
	narrow.Policy.ColdCaches = true
	narrow.Policy.Limits = policy.Limits{}
	// What a run under gVisor has left in .git may run when git reads it, and must not get a weaker wall that way.
	narrow.Policy.GVisor = d.NeedsGVisor()
	return &narrow, purpose, nil
}
