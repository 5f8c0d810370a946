package session

import (
	"context"
	"errors"
	"os"
	"sync"

	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/session/secrets"
	"boxenv/internal/session/tempdir"
	"boxenv/internal/wall"
)

// Request is a run as the user has asked for it.
type Request struct {
	policy.Flags

	Command []string
	// Yes skips the gate's question.
	Yes bool
	// Draft is the name of the draft to work in, or NewDraft. If it is empty, the gate decides.
	Draft string
	// ShowProgram says that the command is a path of the host's, which the box has to see.
	ShowProgram bool
	// Tracer is a command that goes in front of Command, such as strace.
	Tracer []string
	// Stderr is the command's standard error. If it is nil, the command gets the user's.
	Stderr *os.File
}

// Result is how a run went.
type Result struct {
	// Status is the command's exit status.
	Status int
	Access gate.Access
	Plan   plan.Plan
	// Refused has the first refused connection to each host.
	Refused []runlog.Event
}

var errDraftWithWrite = errors.New(
	"a draft can write nothing outside the project, so --write cannot go with --draft or --on")

// Run is a run from start to end. With an error, the command did not run, or was stopped.
func (s *Session) Run(ctx context.Context, request Request) (Result, error) {
	owned := newResources()
	defer owned.release()

	if err := s.findForRun(ctx); err != nil {
		return Result{}, err
	}

	// The keyring answers while the policy and git are read. No read is left running after a failure.
	keyring := secrets.BeginReading(s.Vault())
	defer keyring.Wait()

	place, err := s.loadRules(request)
	if err != nil {
		return Result{}, err
	}

	// No run begins from a version of a guarded file that was never reviewed, so the guard comes before git.
	if err := s.surveyor().HoldReturned(s.Project); err != nil {
		return Result{}, err
	}

	// Git's facts are read while the wall starts an empty box. Starting that early saves about a tenth of a launch.
	gateCase := s.caseFor(request)
	var found findings
	var reading sync.WaitGroup
	reading.Go(func() { found.trees = s.readTrees(ctx, gateCase) })
	owned.dropEmptyBox = place.wall.Prepare(s.Empty(), stderrOr(request.Stderr))
	reading.Wait()

	found.keys, err = keyring.Keys()
	if err != nil {
		return Result{}, err
	}

	passed, err := s.passGate(ctx, gateCase, found)
	if err != nil {
		return Result{}, err
	}

	// Only a run that is going ahead runs the keys' commands, or connects to another machine.
	passed.keys, err = s.fetcher().FetchAll(ctx, passed.keys)
	if err != nil {
		return Result{}, err
	}
	owned.machine, err = s.reachMachine(passed.trees.Project)
	if err != nil {
		return Result{}, err
	}

	l, err := s.planLaunch(ctx, request, place, passed, owned)
	if err != nil {
		return Result{}, err
	}

	// From here on there may be a journal or a box, so a failure is checked and recorded like any other end.
	status, stopped := l.run(ctx)
	owned.endBox(l.state)

	// The guard has the last word on what the run has written. Then the run says what it has left behind.
	outcome, interruption := l.checkAfterRun(ctx)
	if interruption != 0 {
		status = interruption
	}
	return l.report(status, stopped, outcome)
}

// placement is how a run's command gets to where it runs.
type placement struct {
	wall wall.Wall
	// fds has the descriptors that the command's arguments name.
	fds descriptors
}

// loadRules loads the session's policy for a request, and refuses a request that cannot run under it.
func (s *Session) loadRules(request Request) (placement, error) {
	if request.Draft != "" && len(request.Write) > 0 {
		return placement{}, errDraftWithWrite
	}
	if err := s.loadPolicy(request.Flags); err != nil {
		return placement{}, err
	}

	fds := descriptorsOf(request.Command)
	if err := s.checkPlace(request, fds); err != nil {
		return placement{}, err
	}
	if s.Policy.On != "" {
		// Another machine gets less than a box here does, and has a home of its own.
		s.Policy = s.Policy.ForMachine()
		s.Project = s.Project.ForMachine()
	}

	maker, err := s.Wall()
	if err != nil {
		return placement{}, err
	}
	if err := s.CheckSelf(); err != nil {
		return placement{}, err
	}
	return placement{wall: maker, fds: fds}, nil
}

// planLaunch works out what a run's box contains. What it takes on the way goes into owned, even if it fails.
func (s *Session) planLaunch(
	ctx context.Context, request Request, place placement, passed passedGate, owned *resources,
) (*launch, error) {
	decision := passed.decision
	trees := passed.trees

	// What the plan has to show is put in place first: the run's /tmp, and its draft or the git hooks.
	log := runlog.Create(runlog.In(s.Project.State()))
	owned.temp = tempdir.Open(s.UI, s.Inputs, log)
	if decision.Access == gate.Draft {
		opened, err := s.openDraft(ctx, request.Draft, trees, place.wall)
		if err != nil {
			return nil, err
		}
		owned.draft = opened
	}
	if decision.Access == gate.Write {
		s.Hooks().Renew(ctx, trees.Project.Facts)
	}

	s.chooseFilters(trees, decision.Access)
	planner := planner{session: s, request: request, keys: passed.keys, temp: owned.temp.Path, draft: owned.draft}
	spec, err := planner.specify(decision, trees, place, owned.machine)
	if err != nil {
		owned.draft.discardIfNew()
		return nil, err
	}
	trustMounts(trees, spec.plan.Writing())

	owned.box = s.newBox(spec, owned.signals)
	live := &state{gateCase: passed.gateCase, decision: decision, trees: trees, plan: spec.plan}
	return newLaunch(planner, live, owned.box, log), nil
}

// stderrOr returns the user's standard error, unless another is given.
func stderrOr(other *os.File) *os.File {
	if other != nil {
		return other
	}
	return os.Stderr
}
