package learn

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"boxenv/internal/base/ui"
	"boxenv/internal/gate"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session"
)

const maxRounds = 20

// Run runs a command until it works, granting what it needs. It returns the command's last exit status.
func Run(ctx context.Context, s *session.Session, request session.Request) (int, error) {
	var learner Learner
	for range maxRounds {
		failure, result, err := runTraced(ctx, s, request)
		if err != nil || result.Status > 128 && result.Status != 128+int(syscall.SIGABRT) {
			return result.Status, err
		}
		if result.Status == 0 {
			s.Say("the command works")
			return 0, nil
		}
		if result.Access == gate.Write { // What the command itself has left must not make the next round ask.
			request.OnDirty = string(policy.Write)
		}
		learner.Inputs = s.Inputs
		proposal := learner.Propose(failure)
		for _, path := range proposal.Withheld {
			s.Say("it asked for " + path + ", which learn never grants; see `boxenv explain` for that path")
		}
		if err := grant(s, proposal, request.Yes); err != nil {
			return 0, err
		}
		if len(proposal.Add) == 0 && len(failure.Local) > 0 {
			sayLocal(s, failure.Local)
			return result.Status, nil
		} else if len(proposal.Add) == 0 {
			s.Say(fmt.Sprintf("the command fails with status %d, and there is no path or host left to propose", result.Status))
			s.Hint("it may need a variable (" + policy.Command("env.pass", "NAME") + "), a key or a share; `boxenv explain` shows what it has")
			return result.Status, nil
		}
	}
	return 0, fmt.Errorf("the command still fails after %d rounds", maxRounds)
}

func sayLocal(s *session.Session, local []Grant) {
	for _, grant := range local {
		fix := policy.Command(grant.Setting, grant.Value) + " opens it"
		if grant.Setting == PortSetting {
			s.Say("the command tried port " + grant.Value + " of the loopback, where the box has its own and not yours")
			fix += ", and --port " + grant.Value + " does so for one run"
		} else {
			s.Say("the command was refused " + grant.Value + ", which is not public, so learn does not propose it")
		}
		s.Hint(fix)
	}
}

// runTraced runs the command once under strace.
func runTraced(ctx context.Context, s *session.Session, request session.Request) (Failure, session.Result, error) {
	strace, err := s.FindProgram(s.HostSearch(), "strace")
	if err != nil {
		return Failure{}, session.Result{}, err
	}
	errorOutput, writer, err := os.Pipe()
	if err != nil {
		return Failure{}, session.Result{}, err
	}
	defer errorOutput.Close()
	name := ".boxenv-trace-" + rand.Text()
	request.Tracer, request.Stderr = append([]string{strace}, Strace(filepath.Join(s.Project.Dirs.Home, name))...), writer
	var kept tail
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(io.MultiWriter(&kept, os.Stderr), errorOutput) })
	result, err := s.Run(ctx, request)
	writer.Close()
	copying.Wait()
	failure := Failure{Plan: result.Plan, Output: string(kept)}
	for _, e := range result.Refused {
		switch rule, err := netrule.Parse(e.Fix, ""); {
		case err != nil || slices.Contains(failure.Hosts, e.Fix):
		case rule.Domain() == "":
			failure.Local = append(failure.Local, Grant{HostSetting, e.Fix})
		default:
			failure.Hosts = append(failure.Hosts, e.Fix)
		}
	}
	if home, err := os.OpenRoot(s.Project.Home()); err == nil {
		defer home.Close()
		if file, err := home.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			var ports []string
			failure.Misses, ports = Read(file, s.Host.Dir)
			failure.Local = append(failure.Local, closedPorts(result.Plan.Net, ports)...)
			_, _ = file.Close(), home.Remove(name)
		}
	}
	return failure, result, err
}

func closedPorts(net plan.Net, tried []string) (closed []Grant) {
	for _, port := range tried {
		isIn := func(open uint16) bool { return fmt.Sprint(open) == port }
		if net.Mode.Filtered() && !isIn(plan.ProxyPort) && !isIn(53) && !slices.ContainsFunc(net.HostPorts, isIn) {
			closed = append(closed, Grant{PortSetting, port})
		}
	}
	return closed
}

// tail keeps at least the last 64 KiB that are written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	if *t = append(*t, data...); len(*t) > 128<<10 {
		*t = slices.Clone((*t)[len(*t)-64<<10:])
	}
	return len(data), nil
}

func grant(s *session.Session, proposal Proposal, yes bool) error {
	if len(proposal.Add)+len(proposal.Remove) == 0 {
		return nil
	}
	spell := func(grant Grant) string {
		if grant.Setting == HostSetting {
			return grant.Value
		}
		return s.PathRule(grant.Value)
	}
	s.Say("a change to " + policy.LocalFile(s.Project) + ":")
	for _, grant := range proposal.Remove {
		s.Show(ui.Detail, "- "+policy.Line(grant.Setting, spell(grant)))
	}
	for _, grant := range proposal.Add {
		s.Show(ui.Detail, "+ "+policy.Line(grant.Setting, spell(grant)))
	}
	if err := s.Confirm("make it, and run the command again?", yes || len(proposal.Add) == 0); err != nil {
		return err
	}
	return policy.EditLocal(s.Project, func(config policy.Text) policy.Text {
		for _, grant := range proposal.Remove {
			config = config.Remove(grant.Setting, spell(grant))
		}
		for _, grant := range proposal.Add {
			config = config.Add(grant.Setting, spell(grant))
		}
		return config
	})
}
