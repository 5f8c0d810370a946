package session

import (
	"context"
	"errors"
	"fmt"

	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/session/survey"
)

// This file lets a read-only box write the project, once the user has agreed.

var errFixedMounts = errors.New("a box under gVisor cannot become writable; it takes a new run")

// judgeWrite judges a request for write access, which has no subject. It needs the state's lock.
func (g *grants) judgeWrite(string) (broker.Grant, error) {
	var grant broker.Grant
	if d := g.planner.draft; d != nil {
		grant.Subject = "draft " + d.Name
		return grant, nil
	}

	grant.Subject = "the project"
	decision := g.state.decision
	if decision.Access == gate.Write {
		return grant, nil
	}
	if !decision.Grantable {
		return broker.Grant{}, errFixedMounts
	}

	grant.Details = []string{"at the launch, " + decision.Summary + "; a checkpoint comes first"}
	for _, rule := range g.session.Policy.Write {
		grant.Details = append(grant.Details, "that includes "+rule.Value)
	}
	grant.Allow = g.allowWrite
	grant.Saves = alwaysWrite
	grant.Save = g.session.saveAlwaysWrite
	return grant, nil
}

// allowWrite takes the user's agreement to the gate. Then it takes the steps of a writable launch, from git's facts to
// the open journals, and only after those lets the box write. If one of them fails, the run stays as it was.
func (g *grants) allowWrite() error {
	g.state.Lock()
	defer g.state.Unlock()
	if g.state.decision.Access == gate.Write {
		return nil
	}

	gateCase := g.state.gateCase
	gateCase.Granted = true
	decision := gate.Decide(gateCase)
	if decision.Access != gate.Write {
		return errFixedMounts
	}

	// The box that has asked may have stopped waiting, and that must not cut a checkpoint short.
	ctx := context.Background()
	trees, unlocked, err := g.planWriting(ctx, decision)
	if err != nil {
		return err
	}
	if err := g.beginJournals(ctx, trees); err != nil {
		return err
	}

	g.state.gateCase = gateCase
	g.state.decision = decision
	g.state.trees = trees
	g.state.plan.Mounts = unlocked.Mounts
	g.state.plan.Filtered = unlocked.Filtered
	g.state.plan.InFilter = unlocked.InFilter
	g.box.watcher.Wake() // The monitor has git's controls to watch from now on.

	filter := g.session.gitFilter(trees, unlocked, g.envFiles)
	if err := g.box.sandbox.Unlock(unlocked, filter, trees.Project.Journal.BoxFile()); err != nil {
		// Some of its mounts may be writable by now, without the protections that were to follow.
		err = fmt.Errorf("the box could not be made writable, so it was stopped: %w", err)
		g.box.stop.Request(err)
		g.box.sandbox.Kill()
		return err
	}
	return nil
}

// planWriting reads the trees as they are now, and returns them with what the box's plan is to become.
func (g *grants) planWriting(ctx context.Context, decision gate.Decision) (survey.Trees, plan.Plan, error) {
	s := g.session
	if _, err := s.surveyor().FinishKilled(ctx, s.Project.Root); err != nil {
		return survey.Trees{}, plan.Plan{}, err
	}
	trees := s.rereadTrees(ctx)
	s.Hooks().Renew(ctx, trees.Project.Facts)
	s.chooseFilters(trees, decision.Access)

	// The plan that a writable launch would get now has to agree with the protections that this box was made with.
	writable, err := g.planner.build(decision, trees)
	if err != nil {
		return survey.Trees{}, plan.Plan{}, err
	}
	unlocked, err := g.state.plan.Unlock(writable)
	if err != nil {
		return survey.Trees{}, plan.Plan{}, err
	}
	if err := s.Project.Dirs.Expose(unlocked.Exposed()); err != nil {
		return survey.Trees{}, plan.Plan{}, err
	}

	trustMounts(trees, unlocked)
	return trees, unlocked, nil
}

// beginJournals takes the checkpoints, and has the guard make its first check. After an error no journal is left open.
func (g *grants) beginJournals(ctx context.Context, trees survey.Trees) error {
	abandon := func(cause error) error {
		_, closeErr := trees.Journals().Finish(ctx)
		return errors.Join(cause, closeErr)
	}

	if err := openJournals(ctx, trees, g.planner.request.Command, g.runID); err != nil {
		return abandon(err)
	}
	if _, err := trees.Journals().Check(ctx); err != nil {
		return abandon(err)
	}
	return nil
}
