package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"boxenv/hooks"
	"boxenv/internal/broker"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/runlog"
	"boxenv/internal/session/monitor"
	"boxenv/internal/session/notice"
	"boxenv/internal/session/survey"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitmirror"
	"boxenv/internal/workspace/journal"
)

// requests joins a run to its broker, through which the box and the user's other commands ask things of it.
type requests struct {
	session  *Session
	planner  planner
	state    *state
	box      *box
	recorder *notice.Recorder

	// queue has the requests that wait for the user.
	queue *broker.Queue
	// grants judges what the box asks to be given.
	grants *grants
	// git fetches and pushes for the box.
	git *broker.Git
}

func newRequests(p planner, live *state, b *box, recorder *notice.Recorder, envFiles *monitor.EnvFiles) *requests {
	s := p.session
	r := &requests{session: s, planner: p, state: live, box: b, recorder: recorder}
	runID := recorder.Log.ID

	r.queue = &broker.Queue{
		About:   broker.Question{Run: runID, Project: s.Project.Root, Command: runlog.Command(p.request.Command)},
		Redact:  recorder.Log.Redact,
		Asked:   recorder.Asked,
		Settled: r.settled,
	}
	r.grants = &grants{session: s, planner: p, state: live, box: b, envFiles: envFiles, queue: r.queue, runID: runID}
	r.git = &broker.Git{
		Program: live.trees.Git,
		Mirrors: survey.Mirrors(s.Project.State()),
		Routes:  live.plan.Routes,
		Known:   gitconfig.KnownIn(s.Project.State()),
		Fetch:   s.Policy.Fetches(),
		Push:    live.decision.Push,
		Queue:   r.queue,
		Log:     recorder.Event,
		Examine: r.examinePush,
		Secrets: r.secrets,
		Always:  s.saveAlwaysPush,
	}
	return r
}

// serve starts to answer the box's connections and requests, until the box is ended.
func (r *requests) serve(trees survey.Trees) error {
	if err := r.box.net.Attach(r.box.sandbox); err != nil {
		return err
	}
	// The remotes that a project has at its first run are the user's. Those that come later may be a box's.
	if err := r.git.Known.Begin(trees.Routes()); err != nil {
		return fmt.Errorf("cannot note the project's remotes: %w", err)
	}

	server := &broker.Run{
		Box:      r.box.sandbox,
		Net:      r.box.net,
		Queue:    r.queue,
		Git:      r.git,
		Inners:   r.box.spec.plan.Inners,
		Log:      r.recorder.Event,
		Browse:   r.session.Browse,
		Stop:     r.box.stop.Request,
		Request:  r.grants.request,
		Describe: r.describe,
	}
	stop, err := server.Serve(r.session.Project.State(), r.recorder.Log.ID)
	if err != nil {
		return err
	}
	r.box.atEnd(stop)
	return nil
}

// settled logs the end of a request. err is why it was not granted.
func (r *requests) settled(q broker.Question, err error) {
	if err != nil {
		r.recorder.Denied(q, err)
		return
	}
	checkpoint := ""
	if q.Kind == hostcall.Write {
		checkpoint = r.state.currentTrees().Project.Journal.Checkpoint
	}
	r.recorder.Granted(q, checkpoint)
}

// describe answers `status` and `explain` in the box, and tells its pre-commit hook which files are held.
func (r *requests) describe(call hostcall.Call) ([]byte, error) {
	r.state.Lock()
	defer r.state.Unlock()
	held := r.state.trees.Journals().Held()

	if call.Kind == hostcall.Held {
		var paths []string
		for _, item := range held {
			paths = append(paths, item.Path)
		}
		return json.Marshal(paths)
	}
	if r.session.Describe == nil {
		return nil, errors.New("this box cannot describe itself")
	}

	now := Preview{
		Decision: r.state.decision,
		Purpose:  r.planner.purpose(r.state.decision, r.state.trees),
		Plan:     r.state.plan,
		Held:     held,
	}
	// The user may have changed the network's rules since the launch.
	now.Plan.Net.Rules = r.box.net.Rules()
	now.Plan.Net.HostPorts = r.box.net.HostPorts()
	return r.session.Describe(r.session, r.recorder.Log.ID, now, call)
}

// secrets describes the keys that a push must not contain: those that the box was given, and those stored now.
func (r *requests) secrets() ([]hooks.Secret, error) {
	stored, err := r.session.Secrets()
	return append(r.planner.keys.Digests(), stored...), err
}

// examinePush shows a box's push to the guard before it leaves the host, whether or not the box can write the project.
// After the next fetch, its commits would otherwise pass for the remote's own.
func (r *requests) examinePush(ctx context.Context, route gitconfig.Route, push *gitmirror.Push) error {
	entry := r.entryFor(route)
	if entry == nil {
		return nil // The push is a submodule's, and the guard never trusts a file for being in one of those commits.
	}
	return entry.ExaminePush(ctx, r.state, push)
}

// entryFor returns the journal's entry for the tree whose repository has a route, or nil if no tree's has. For a tree
// that the box cannot write, it returns one that is not stored.
func (r *requests) entryFor(route gitconfig.Route) *journal.Entry {
	r.state.Lock()
	defer r.state.Unlock()

	var owner *survey.Tree
	for _, t := range r.state.trees.All() {
		if t.Facts.Layout.Common == route.Layout.Common {
			owner = t
		}
	}
	if owner == nil {
		return nil
	}
	if owner.Journal != nil {
		return owner.Journal
	}
	return journal.Unstored(r.state.trees.JournalStart(owner))
}

// saveAlwaysPush lets the project's later runs push branches without asking.
func (s *Session) saveAlwaysPush() error {
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text {
		return config.Set("git.push", string(policy.PushBranches))
	})
}
