package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/broker"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/session/monitor"
)

// grants is all that a running box can be given: write access, a path to read, a host, or a port of the host's.
//
// Each request is judged before the user is asked, and turned into a broker.Grant that says in the host's words what
// agreeing does. A Grant with no Allow is for something that the box has already.
type grants struct {
	session  *Session
	planner  planner
	state    *state
	box      *box
	envFiles *monitor.EnvFiles
	queue    *broker.Queue
	runID    string
}

// request returns once the box has what it asks for, and says what that is. posted is called when the user can see the
// question.
func (g *grants) request(ctx context.Context, call hostcall.Call, posted func(broker.Question)) (string, error) {
	judge := g.judgeFor(call.Kind)
	if judge == nil {
		return "", errors.New("a box can request write, read, host or port")
	}
	subject := string(call.Subject)

	g.state.Lock()
	grant, err := judge(subject)
	g.state.Unlock()
	if err != nil {
		return "", fmt.Errorf("that cannot be granted: %w", err)
	}
	grant.Kind = call.Kind
	grant.Why = call.Why
	if grant.Allow == nil {
		return "this box has that already: " + grant.Title(), nil
	}

	if err := g.queue.Ask(ctx, grant, posted); err != nil {
		return "", fmt.Errorf("not granted: %w", err)
	}
	// A question about a host also ends when the user adds a rule for it, and that rule may have denied it.
	if grant.Moot != nil {
		if _, err := judge(subject); err != nil {
			return "", fmt.Errorf("not granted: %w", err)
		}
	}

	// If git's filter serves the whole project, it is a new mount there, and a shell is still in the old one.
	if call.Kind == hostcall.Write && slices.Contains(g.state.currentPlan().Filtered, g.session.Project.Root) {
		return "granted: " + grant.Title() + "; run `cd \"$PWD\"` before you write", nil
	}
	return "granted: " + grant.Title(), nil
}

// judgeFor returns the method that judges a kind of request, or nil if a box cannot request that kind. Those for files
// need the state's lock.
func (g *grants) judgeFor(kind hostcall.Kind) func(subject string) (broker.Grant, error) {
	switch kind { //nolint:exhaustive // The other kinds of call are no requests.
	case hostcall.Write:
		return g.judgeWrite
	case hostcall.Read:
		return g.judgeRead
	case hostcall.Host:
		return g.judgeHost
	case hostcall.Port:
		return g.judgePort
	default:
		return nil
	}
}

// judgeRead judges a request to read a path of the host's. It needs the state's lock.
func (g *grants) judgeRead(path string) (broker.Grant, error) {
	s := g.session
	if g.box.spec.isOnMachine {
		return broker.Grant{}, errors.New("a box " + s.printer().Place() + " gets none of the user's other files")
	}
	target, err := s.Host.Tree.Resolve(path)
	if err != nil || !filepath.IsAbs(path) {
		return broker.Grant{}, fmt.Errorf("the host has no %s", path)
	}

	// The user is shown where the path really leads.
	var grant broker.Grant
	grant.Subject = target.Path
	access, _ := g.state.plan.Access(target.Path)
	if access != plan.Absent && access != plan.Hidden {
		return grant, nil
	}
	if err := s.CheckShow(g.state.plan, target); err != nil {
		return broker.Grant{}, err
	}

	rule := s.PathRule(target.Path)
	grant.Allow = func() error { return g.show(target) }
	grant.Saves = policy.Line("files.read", rule)
	grant.Save = func() error { return s.addLocalSetting("files.read", rule) }
	return grant, nil
}

// show mounts a file or folder into the box, read-only, if it is still the one that the user was asked about.
func (g *grants) show(target hostfs.Resolved) error {
	g.state.Lock()
	defer g.state.Unlock()

	if err := g.box.sandbox.Show(target.Path, target.Info); err != nil {
		return err
	}
	g.state.plan.Mounts = g.state.plan.Showing(target.Path).Mounts
	return nil
}

// addLocalSetting adds a value to a list in the user's own settings for the project.
func (s *Session) addLocalSetting(name, value string) error {
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text { return config.Add(name, value) })
}
