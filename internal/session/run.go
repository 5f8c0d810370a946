package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/notify"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/guest"
	"boxenv/internal/network"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/wall"
	"boxenv/internal/wall/remote"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// Request is a run as the user has asked for it.
type Request struct {
	policy.Flags

	Command     []string
	Yes         bool     // ask nothing
	Draft       string   // the draft to work in, or NewDraft
	ShowProgram bool     // the command is a path of the host's that the box has to see
	Tracer      []string // goes in front of the command
	Stderr      *os.File // the command's, if it is not to have the user's
}

// Result is how a run went.
type Result struct {
	Status  int // the command's
	Access  gate.Access
	Plan    plan.Plan
	Refused []runlog.Event // the first for each host
}

// run is one run. Each step fills in the fields below those of the step before.
type run struct {
	*Session
	Request

	attended bool // somebody is at the terminal
	onlyGate bool // it goes no further
	wall     wall.Wall
	line     *remote.Line // nil unless it is on another machine
	git      git.Program

	pipes, nonPipes []int  // the descriptors that its arguments name
	dropEmpty       func() // nil unless the wall has begun a box

	tree     // the project's own
	folders  []*tree
	gaps     []plan.Gap // in the protection of the second folders
	halfPlan plan.Half
	keys     map[string]keys.Key

	decision   gate.Decision
	draft      *draft.Draft // nil unless it works in one
	isNewDraft bool

	plan       plan.Plan
	temp       string          // the host's folder that is its /tmp
	leftInTemp func() []string // tidyTemp, once

	covers  covers
	changes changes
	told    map[string]bool // the held items that the user has heard of, by ID

	books journal.Entries // the trees' entries, if it can write
	log   *runlog.Log     // nil for a box of boxenv's own

	values   map[string]string // of the keys, as the box gets them
	box      wall.Box
	net      *network.Network
	watcher  *notify.Watcher // nil if there is nothing to watch
	terminal wall.Terminal
	signals  chan os.Signal
	stop     chan error // takes a reason to end it
	closers  []func()
	freed    sync.Once

	desk    *broker.Queue
	remotes *broker.Git
	rung    atomic.Int64 // when the user was last called
	looking sync.Mutex   // held by the guard, and by whatever changes the box or reads its plan while it runs
}

// Run is a run from start to end. With an error, the command did not run, or was stopped.
func (s *Session) Run(ctx context.Context, request Request) (Result, error) {
	r := s.newRun(request)
	defer r.release()

	if err := s.Find(ctx, project.Find); err != nil {
		return Result{}, err
	}
	if err := together(ctx, inOrder(r.loadPolicy, r.checkReturned, r.lookAround), r.keyReader()); err != nil {
		return Result{}, err
	}
	if err := inOrder(r.askGate, r.fetchKeys, r.reachMachine, r.makePlan)(ctx); err != nil {
		return Result{}, err
	}
	// From here on there may be a journal or a box, so a failure is checked and recorded too.
	status, err := 0, together(ctx, r.makeBox, inOrder(r.takeCheckpoint, r.catchSignals))
	if err == nil {
		err = r.start(ctx)
	}
	if err == nil {
		status, err = r.wait(ctx)
	}
	if r.closeBox(); r.leftInTemp != nil {
		go r.leftInTemp()
	}
	outcome, interruption := r.check(ctx)
	return r.record(cmp.Or(interruption, status), err, outcome)
}

type step func(context.Context) error

func inOrder(steps ...step) step {
	return func(ctx context.Context) (err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i](ctx)
		}
		return err
	}
}

// together is the only way in which the steps before the command overlap. One waits for another process, and they share nothing.
func together(ctx context.Context, first, second step) error {
	done := make(chan error)
	go func() { done <- second(ctx) }()
	firstErr := first(ctx)
	secondErr := <-done // Even after a failure, no step is left running.
	if firstErr != nil {
		return firstErr
	}
	return secondErr
}

func (s *Session) newRun(request Request) *run {
	return &run{
		Session: s, Request: request, attended: s.Attended(), signals: make(chan os.Signal, 32), stop: make(chan error, 1),
		changes: changes{wake: make(chan struct{}, 1)}, told: map[string]bool{},
	}
}

func (r *run) loadPolicy(context.Context) (err error) {
	if r.Policy, err = policy.Load(r.Project, r.Flags); err == nil {
		err = r.chooseWall()
	}
	if r.Draft != "" && len(r.Write) > 0 {
		return errors.New("a draft can write nothing outside the project, so --write cannot go with --draft or --on")
	}
	if err != nil {
		return err
	}
	return r.CheckSelf()
}

// readGit has no error of its own: what git cannot tell closes the gate.
func (r *run) readGit(ctx context.Context) error {
	verify := gitinspect.ByTracking
	if r.Draft != "" || r.decision.Ask { // Whether the work is pushed does not matter, or is known.
		verify = gitinspect.Offline
	} else if r.Policy.AskRemote {
		verify = gitinspect.ByRemote
	}
	r.readTrees(ctx, verify)
	return nil
}

func (r *run) readTrees(ctx context.Context, verify gitinspect.Verify) {
	var noGit error
	r.git, noGit = r.Git()
	r.tree, r.folders, r.gaps = tree{folder: r.Project, coverage: r.Coverage()}, nil, nil
	r.read(ctx, &r.tree, verify, noGit)
	if r.Draft == "" && len(r.Policy.Write) > 0 { // A draft can write nothing else.
		r.readFolders(ctx, verify, noGit)
	}
}

// lookAround has the wall begin an empty box meanwhile, which takes as long.
func (r *run) lookAround(ctx context.Context) error {
	return together(ctx, r.prepareBox, r.readMachine)
}

func (r *run) readMachine(ctx context.Context) error { return together(ctx, r.readGit, r.readHost) }

func (r *run) readHost(context.Context) error {
	r.halfPlan = plan.Begin(r.Inputs)
	return nil
}

// keyReader names the vault before its step begins, since chooseWall may replace the project meanwhile.
func (r *run) keyReader() step {
	vault := r.Vault()
	return func(context.Context) (err error) {
		r.keys, err = vault.Keys()
		return err
	}
}

// makePlan first puts in place what the plan has to show: the draft, or the git hooks.
func (r *run) makePlan(ctx context.Context) (err error) {
	r.log = runlog.Create(runlog.In(r.Project.State()))
	r.openTemp()
	switch r.decision.Access {
	case gate.Draft:
		err = r.openDraft(ctx)
	case gate.Write:
		r.Hooks().Renew(ctx, r.facts)
	case gate.ReadOnly, gate.Refuse:
	}
	if r.chooseFilter(); err == nil {
		r.plan, err = r.halfPlan.Finish(r.purpose())
		r.plan.Gaps = append(r.plan.Gaps, r.missedDescriptors()...)
	}
	if err == nil && r.line != nil {
		err = r.useMachine(r.draft, draft.Ticket{})
	} else if err == nil && r.draft != nil && r.Policy.GVisor {
		err = r.draft.NeedGVisor()
	}
	if r.trustMounts(r.plan.Writing()); err != nil && r.isNewDraft {
		_ = r.draft.Discard(checkpoint.Of(r.Project, r.git)) // It is empty.
	}
	return err
}

// trustMounts tells the guard what the box cannot write.
func (r *run) trustMounts(p plan.Plan) {
	readOnly := p.OvermountPaths()
	var reopened []string
	for _, mount := range p.Mounts {
		if mount.Access() == plan.Writable && hostfs.WithinAny(mount.Path, readOnly) {
			reopened = append(reopened, mount.Path)
		}
	}
	for _, t := range r.trees() {
		t.scope = t.scope.WithMounts(readOnly)
		t.scope.Reopened = reopened
		if t.filter != nil {
			t.scope.Filtered = t.filter.FilteredControls()
		}
	}
}

// purpose is the run as a plan needs it.
func (r *run) purpose() plan.Run {
	purpose := plan.Run{
		Command: r.Command, ShowProgram: r.ShowProgram, Writable: r.decision.Access == gate.Write,
		Git: r.facts, Controls: r.scope.Controls, Filter: r.filter, DirenvFiles: r.scope.DirenvFiles(), Envs: r.scope.Envs,
		Keys: slices.Sorted(maps.Keys(r.keys)), Sealed: sealedHosts(r.keys), KeyEquals: r.holds,
	}
	purpose.Temp, purpose.Servers, purpose.EnvSources = r.temp, r.servers(), r.settings()
	purpose.Locked, purpose.Routes = r.decision.Access == gate.ReadOnly && !r.Policy.GVisor, r.routes()
	if r.draft != nil {
		purpose.Draft = r.draft
	}
	for _, t := range r.folders {
		purpose.Folders = append(purpose.Folders, plan.Guarded{
			Layout: t.folder.Layout(), Controls: t.scope.Controls, Filter: t.filter, DirenvFiles: t.scope.DirenvFiles(), Envs: t.scope.Envs,
		})
	}
	return purpose
}

// takeCheckpoint opens the run's books. The checkpoint is in a writable run's journal; a draft has had its own.
func (r *run) takeCheckpoint(ctx context.Context) (err error) {
	if r.decision.Access == gate.Write {
		err = r.openBooks(ctx)
	}
	if r.openLog(); err != nil {
		return ui.WithHint(fmt.Errorf("not running: %w", err),
			"a run may write only after a checkpoint; fix that, or use --draft or --on-dirty read-only")
	}
	return nil
}

func (r *run) release() {
	var signals sync.WaitGroup
	defer signals.Wait()
	signals.Go(func() { // Each signal is a round trip to another thread.
		guest.AllowStops()
		signal.Stop(r.signals)
	})
	if r.dropEmpty != nil {
		r.dropEmpty()
	}
	r.closeTemp()
	if r.freeBox(); r.line != nil {
		r.line.Close()
	}
	if r.draft != nil {
		r.draft.Close()
	}
}

// Preview is what a run would be now, if nobody were asked.
type Preview struct {
	gate.Decision

	Purpose plan.Run
	Plan    plan.Plan
	Scope   guard.Scope
	Weaker  []Weakness
	Gaps    []plan.Gap
	Held    []guard.Item // what a run under way has lost to the guard

	trees []*tree
}

// Uncovered returns the ignored paths that the run's checkpoints would leave out.
func (o Preview) Uncovered() (paths []string) {
	for _, t := range o.trees {
		if !t.onlyGuard {
			for _, path := range checkpoint.Of(t.folder, git.Program{}).WouldLeaveOut(t.facts, t.coverage) {
				paths = append(paths, t.prefix+path)
			}
		}
	}
	return paths
}

// Preview takes a run's steps as far as its plan, and changes nothing but what the guard has to hold.
// With an error, it returns what it could work out.
func (s *Session) Preview(ctx context.Context, command ...string) (p Preview, err error) {
	r := s.newRun(Request{Command: command})
	if err := s.Find(ctx, project.Find); err != nil {
		return p, err
	}
	if s.Policy, err = policy.Load(s.Project, policy.Flags{}); err != nil {
		return p, err
	}
	if err := r.checkReturned(ctx); err != nil {
		return p, err
	}
	keysErr := together(ctx, r.readGit, r.keyReader())
	r.decision = gate.Decide(gate.Case{Git: r.facts, Folders: r.gated(), OnDirty: s.Policy.OnDirty})
	r.chooseFilter()
	r.temp = filepath.Join(Temps(s.Project.State()), "RUN")
	p.Purpose = r.purpose()
	p.Purpose.AllAgents = true
	p.Decision, p.Scope, p.Weaker, p.trees = r.decision, r.scope, r.weaker(), r.trees()
	p.Plan, err = plan.Build(s.Inputs, p.Purpose)
	if p.Gaps = slices.Concat(r.gaps, p.Plan.Gaps); p.Plan.Net.Mode.Filtered() {
		if err := s.TryDirect(); err != nil {
			p.Gaps = append(p.Gaps, OnlyProxy(err))
		}
	}
	if keysErr != nil {
		return p, keysErr
	}
	if err != nil {
		return p, err
	}
	if err := s.Policy.CheckWall(); err != nil {
		return p, err
	}
	return p, s.CheckSelf()
}
