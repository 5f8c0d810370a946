package session

import (
	"context"
	"path/filepath"
	"slices"

	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session/notice"
	"boxenv/internal/session/secrets"
	"boxenv/internal/session/survey"
	"boxenv/internal/session/tempdir"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// Preview is what a run would be now, if nobody were asked. For a box that asks about itself, it is what that run is.
type Preview struct {
	gate.Decision

	// Purpose is what Plan was built for.
	Purpose plan.Run
	Plan    plan.Plan
	// Scope is what the guard would watch in the project.
	Scope guard.Scope
	// Weaker lists the ways in which git's filter would fall short.
	Weaker []survey.Weakness
	// Gaps has those of the second folders, of the plan, and of this machine's network.
	Gaps []plan.Gap
	// Held lists what the guard has taken from a run that is under way.
	Held []guard.Item

	trees survey.Trees
}

// Uncovered returns the ignored paths that the run's checkpoints would leave out.
func (p Preview) Uncovered() []string { return p.trees.Uncovered() }

// Preview takes a run's steps as far as its plan. It changes nothing, apart from what the guard has to hold. An error
// is why a run would be refused, and comes with as much of the preview as could be worked out.
func (s *Session) Preview(ctx context.Context, command ...string) (Preview, error) {
	if err := s.findForRun(ctx); err != nil {
		return Preview{}, err
	}
	if err := s.loadPolicy(policy.Flags{}); err != nil {
		return Preview{}, err
	}
	if err := s.surveyor().HoldReturned(s.Project); err != nil {
		return Preview{}, err
	}

	keyring := secrets.BeginReading(s.Vault())
	gateCase := s.policyCase()
	trees := s.readTrees(ctx, gateCase)
	keys, keysErr := keyring.Keys()

	decision := gate.Decide(withFacts(gateCase, trees))
	s.chooseFilters(trees, decision.Access)

	temp := filepath.Join(tempdir.In(s.Project.State()), "RUN")
	planner := planner{session: s, request: Request{Command: command}, keys: keys, temp: temp}
	purpose := planner.purpose(decision, trees)
	purpose.AllAgents = true
	boxPlan, planErr := plan.Build(s.Inputs, purpose)

	preview := Preview{
		Decision: decision,
		Purpose:  purpose,
		Plan:     boxPlan,
		Scope:    trees.Project.Scope,
		Weaker:   s.surveyor().Weaknesses(trees),
		Gaps:     slices.Concat(trees.Gaps, boxPlan.Gaps, s.networkGaps(boxPlan)),
		trees:    trees,
	}

	if keysErr != nil {
		return preview, keysErr
	}
	if planErr != nil {
		return preview, planErr
	}
	if err := s.Policy.CheckWall(); err != nil {
		return preview, err
	}
	return preview, s.CheckSelf()
}

// networkGaps returns what a launch would find out only once its box is made.
func (s *Session) networkGaps(p plan.Plan) []plan.Gap {
	if !p.Net.Mode.Filtered() {
		return nil
	}
	if err := s.TryDirect(); err != nil {
		return []plan.Gap{notice.OnlyProxy(err)}
	}
	return nil
}

// GateVerdict returns the gate's verdict on the project, without asking a remote. An error is why runs are refused.
func (s *Session) GateVerdict(ctx context.Context) (gate.Verdict, error) {
	trees, err := s.readOffline(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	return gate.Decide(withFacts(s.policyCase(), trees)).Verdict, nil
}

// readOffline finds the project, loads its policy, and reads as much of its trees as the gate needs.
func (s *Session) readOffline(ctx context.Context) (survey.Trees, error) {
	if err := s.findForRun(ctx); err != nil {
		return survey.Trees{}, err
	}
	if err := s.loadPolicy(policy.Flags{}); err != nil {
		return survey.Trees{}, err
	}
	return s.surveyor().ReadTrees(ctx, survey.Options{Verify: gitinspect.Offline, GateOnly: true}), nil
}
