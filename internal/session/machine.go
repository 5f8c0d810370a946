package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/wall/remote"
	"boxenv/internal/workspace/draft"
)

// This file is a run on another machine, which is always a draft.

// chooseWall comes once the policy is loaded.
func (r *run) chooseWall() (err error) {
	if err := r.Policy.CheckWall(); err != nil {
		return err
	}
	if r.pipes, r.nonPipes = guest.NamedPipes(r.Command); len(r.pipes) > 0 && r.place() != "" {
		return ui.WithHint(errors.New("a pipe such as <(…) cannot reach a command that runs "+r.place()), "put its content into a file in the project")
	}
	if r.Policy.On != "" {
		if r.Tracer != nil {
			return errors.New("learn looks for this machine's paths, so it cannot run " + r.place())
		}
		r.Policy, r.Project, r.Draft = r.Policy.ForMachine(), r.Project.ForMachine(), cmp.Or(r.Draft, NewDraft)
	}
	r.wall, err = r.Wall()
	return err
}

// place says where the command runs, unless that is in an ordinary box.
func (r *run) place() string { return runlog.Place(r.Policy.On, r.wallName()) }

// wallName is empty for the usual one.
func (r *run) wallName() string { return map[bool]string{true: policy.GVisor}[r.Policy.GVisor] }

// networkName is the mode that holds for the command.
func (r *run) networkName() string {
	if r.isUnboxed() {
		return string(policy.NetOpen)
	}
	return string(r.plan.Net.Mode)
}

func (r *run) isUnboxed() bool { return r.Policy.Machines[r.Policy.On].Unboxed }

// reachMachine comes before there is a draft, so that a machine that is down leaves nothing behind.
func (r *run) reachMachine(context.Context) (err error) {
	if r.Policy.On == "" {
		return nil
	}
	if r.isUnboxed() && len(r.Project.Trees()) > 1 {
		return ui.WithHint(errors.New("git would not find this work tree's repository on a machine with no box"), "run this in the main work tree")
	}
	if err := plan.CheckForMachine(r.facts, r.scope.Controls); err != nil {
		return fmt.Errorf("not running: %w", err)
	}
	r.line, err = r.connectTo(r.Policy.On)
	return err
}

func (s *Session) connectTo(name string) (*remote.Connection, error) {
	m, err := s.Policy.Machine(name)
	if err != nil {
		return nil, err
	}
	program := m.Connect[0]
	err = s.CheckUsersCommand(shellescape.QuoteCommand(m.Connect))
	if err == nil && !filepath.IsAbs(program) {
		program, err = s.FindProgram(s.HostSearch(), program)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %s", name, err.Error())
	}
	cmd := s.usersCommand(context.Background(), program, m.Connect[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: s.Detached}
	return remote.Connect(m, cmd, s.Host.Self, s.UI)
}

// useMachine has the box stand for the machine. With a ticket, it only fetches that work.
func (r *run) useMachine(d *draft.Draft, ticket draft.Ticket) (err error) {
	w := remote.Wall{Wall: r.wall, Connection: r.line, Transfer: r.CopyForMachine(r.plan), Draft: d, Ticket: ticket, Fetch: ticket.Token != ""}
	if !w.Fetch {
		if w.Pending, err = draft.Pending(r.Project); err == nil {
			w.Ticket, err = draft.NewTicket(r.Project, r.line.Name)
		}
	}
	for _, rule := range slices.Concat(r.Policy.Read, r.Policy.Write) {
		r.plan.Gaps = append(r.plan.Gaps, plan.Gap{
			Fact: fmt.Sprintf("%s does not get what %s adds: %s", r.line.Name, rule.Origin, rule.Value),
			Fix:  "put what the command needs into the project, where git does not ignore it",
		})
	}
	if r.wall = w; r.isUnboxed() {
		r.plan.Gaps = append(r.plan.Gaps, plan.Gap{
			Fact: "with no box on " + r.line.Name + ", the project has another path, the git hooks do not check commits for keys, and agents get no note",
			Fix:  "install bubblewrap there, and run " + policy.Command("machines."+r.line.Name+".box", "true"),
		})
	}
	return err
}

// plainKeys names those whose values the machine gets.
func (r *run) plainKeys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.keys)), func(name string) bool { return len(r.keys[name].Hosts) > 0 })
}

// describeMachine returns the launch line's words about it.
func (r *run) describeMachine() (parts []string) {
	if names := r.plainKeys(); len(names) > 0 {
		parts = append(parts, r.Policy.On+" can read "+strings.Join(names, ", "))
	}
	if r.isUnboxed() {
		parts = append(parts, "no box: "+r.Policy.On+" is the only wall")
	}
	return parts
}

// FetchDraft fetches what a dropped connection has left on a machine. The draft is locked.
func (s *Session) FetchDraft(ctx context.Context, d *draft.Draft) error {
	ticket, err := d.Ticket()
	if err != nil || ticket.Machine == "" {
		return err
	}
	own := *s
	purpose, err := own.inDraft(ctx, d, []string{"fetch"})
	if err != nil {
		return err
	}
	s.Say("fetching the work of draft " + d.Name + " from " + ticket.Machine)
	own.Project, own.Policy.GVisor = s.Project.ForMachine(), false
	own.Policy.Read, own.Policy.Write = nil, nil
	r := own.newRun(Request{})
	defer r.release()
	if r.line, err = s.connectTo(ticket.Machine); err != nil {
		return err
	}
	if err := d.Enter(); err != nil {
		return err
	}
	if err := r.planPlain(purpose); err != nil {
		return err
	}
	if err := r.useMachine(d, ticket); err != nil {
		return err
	}
	if _, err := r.runPlain(ctx); err != nil {
		return err
	}
	return d.CheckWhole()
}
