package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session/survey"
	"boxenv/internal/wall/remote"
	"boxenv/internal/workspace/draft"
)

// This file is a run on another machine, with --on. A box here stands for that machine, and takes its work into a
// draft.

// checkPlace refuses a request that cannot run where the policy says: under gVisor, or on another machine.
func (s *Session) checkPlace(request Request, fds descriptors) error {
	if err := s.Policy.CheckWall(); err != nil {
		return err
	}

	place := s.printer().Place()
	if len(fds.pipes) > 0 && place != "" {
		err := errors.New("a pipe such as <(…) cannot reach a command that runs " + place)
		return ui.WithHint(err, "put its content into a file in the project")
	}

	if s.Policy.On == "" {
		return nil
	}
	if request.Tracer != nil {
		return errors.New("learn looks for this machine's paths, so it cannot run " + place)
	}
	if len(request.Write) > 0 {
		return errDraftWithWrite
	}
	return nil
}

// isUnboxed reports a run on a machine that makes no box around the command.
func (s *Session) isUnboxed() bool { return s.Policy.Machines[s.Policy.On].Unboxed }

// reachMachine connects to the machine that the policy names. It returns nil for a run on this one. It is called before
// there is a draft, so that a machine that is down leaves nothing behind.
func (s *Session) reachMachine(own *survey.Tree) (*remote.Connection, error) {
	if s.Policy.On == "" {
		return nil, nil
	}

	// Without a box, the trees lie at other paths there, and the link from one to the other would lead nowhere.
	if s.isUnboxed() && len(s.Project.Trees()) > 1 {
		err := errors.New("git would not find this work tree's repository on a machine with no box")
		return nil, ui.WithHint(err, "run this in the main work tree")
	}
	if err := plan.CheckForMachine(own.Facts, own.Scope.Controls); err != nil {
		return nil, fmt.Errorf("not running: %w", err)
	}
	return s.connectTo(s.Policy.On)
}

// connectTo runs the user's command for reaching a machine, such as ssh.
func (s *Session) connectTo(name string) (*remote.Connection, error) {
	machine, err := s.Policy.Machine(name)
	if err != nil {
		return nil, err
	}
	program, err := s.findConnectProgram(machine.Connect)
	if err != nil {
		// The cause is not wrapped, or a missing ssh would give the exit status of a missing command.
		return nil, fmt.Errorf("cannot connect to %s: %s", name, err.Error())
	}

	cmd := s.usersCommand(context.Background(), program, machine.Connect[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: s.Detached}
	return remote.Connect(machine, cmd, s.Host.Self, s.UI)
}

// findConnectProgram returns the program of a connect command, unless a box could have a hand in that command.
func (s *Session) findConnectProgram(command []string) (string, error) {
	if err := s.CheckUsersCommand(shellescape.QuoteCommand(command)); err != nil {
		return "", err
	}
	if filepath.IsAbs(command[0]) {
		return command[0], nil
	}
	return s.FindProgram(s.HostSearch(), command[0])
}

// onMachine turns the spec of a box here into that of one which runs its command on a machine.
func (s *Session) onMachine(spec boxSpec, connection *remote.Connection, d *draft.Draft) (boxSpec, error) {
	maker := s.machineWall(spec, connection, d)

	// The machine keeps the work of each ticket that is pending, and may drop the rest.
	var err error
	maker.Pending, err = draft.Pending(s.Project)
	if err != nil {
		return boxSpec{}, err
	}
	maker.Ticket, err = draft.NewTicket(s.Project, connection.Name)
	if err != nil {
		return boxSpec{}, err
	}

	spec.wall = maker
	spec.isOnMachine = true
	spec.plan.Gaps = append(spec.plan.Gaps, s.machineGaps(connection.Name)...)
	return spec, nil
}

// machineWall returns the wall for a box that stands for a machine. It has no ticket yet.
func (s *Session) machineWall(spec boxSpec, connection *remote.Connection, d *draft.Draft) remote.Wall {
	return remote.Wall{Wall: spec.wall, Connection: connection, Transfer: s.CopyForMachine(spec.plan), Draft: d}
}

// machineGaps names what a run lacks on a machine.
func (s *Session) machineGaps(name string) []plan.Gap {
	var gaps []plan.Gap
	for _, rule := range slices.Concat(s.Policy.Read, s.Policy.Write) {
		gaps = append(gaps, plan.Gap{
			Fact: fmt.Sprintf("%s does not get what %s adds: %s", name, rule.Origin, rule.Value),
			Fix:  "put what the command needs into the project, where git does not ignore it",
		})
	}
	if s.isUnboxed() {
		gaps = append(gaps, plan.Gap{
			Fact: "with no box on " + name + ", the project has another path, " +
				"the git hooks do not check commits for keys, and agents get no note",
			Fix: "install bubblewrap there, and run " + policy.Command("machines."+name+".box", "true"),
		})
	}
	return gaps
}

// FetchDraft fetches the work that a dropped connection has left on a machine. It does nothing for a draft that is
// whole. The draft has to be locked.
func (s *Session) FetchDraft(ctx context.Context, d *draft.Draft) error {
	ticket, err := d.Ticket()
	if err != nil {
		return err
	}
	if ticket.Machine == "" {
		return nil
	}

	// What the machine sends is unpacked in a box that has the draft and nothing else of the user's.
	fetcher, purpose, err := s.forDraftBox(ctx, d, []string{"fetch"})
	if err != nil {
		return err
	}
	fetcher.Project = s.Project.ForMachine()
	fetcher.Policy.GVisor = false
	fetcher.Policy.Read = nil
	fetcher.Policy.Write = nil
	s.Say("fetching the work of draft " + d.Name + " from " + ticket.Machine)

	owned := newResources()
	defer owned.release()
	owned.machine, err = s.connectTo(ticket.Machine)
	if err != nil {
		return err
	}
	if err := d.Enter(); err != nil {
		return err
	}

	spec, err := fetcher.specifyPlain(purpose, nil)
	if err != nil {
		return err
	}
	maker := fetcher.machineWall(spec, owned.machine, d)
	maker.Ticket = ticket
	maker.Fetch = true
	spec.wall = maker
	spec.isOnMachine = true

	if _, err := fetcher.runPlainBox(ctx, spec, owned); err != nil {
		return err
	}
	return d.CheckWhole()
}
