package learn

import (
	"context"
	"fmt"
	"syscall"

	"boxenv/internal/base/ui"
	"boxenv/internal/gate"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/session"
)

const maxRounds = 20

// Run runs a command until it works, granting what it needs. It returns the command's last exit status.
func Run(ctx context.Context, s *session.Session, request session.Request) (int, error) {
	var learner Learner
	for range maxRounds {
		failure, result, err := runTraced(ctx, s, request)
		if err != nil {
			return result.Status, err
		}
		if wasInterrupted(result.Status) {
			return result.Status, nil
		}
		if result.Status == 0 {
			s.Say("the command works")
			return 0, nil
		}
		if result.Access == gate.Write {
			// What the command itself has left in the project must not make the next round ask.
			request.OnDirty = string(policy.Write)
		}

		learner.Inputs = s.Inputs
		proposal := learner.Propose(failure)
		for _, path := range proposal.Withheld {
			s.Say("it asked for " + path + ", which learn never grants; see `boxenv explain` for that path")
		}
		if err := apply(s, proposal, request.Yes); err != nil {
			return 0, err
		}
		if len(proposal.Add) == 0 {
			sayWhatIsLeft(s, failure, result.Status)
			return result.Status, nil
		}
	}
	return 0, fmt.Errorf("the command still fails after %d rounds", maxRounds)
}

// wasInterrupted reports the status of a command that a signal has ended. A program that aborts has failed by itself.
func wasInterrupted(status int) bool {
	const signalBase = 128
	return status > signalBase && status != signalBase+int(syscall.SIGABRT)
}

// sayWhatIsLeft gives the next step for a command that still fails, when there is nothing more to propose.
func sayWhatIsLeft(s *session.Session, failure Failure, status int) {
	if len(failure.Local) == 0 {
		s.Say(fmt.Sprintf("the command fails with status %d, and there is no path or host left to propose", status))
		s.Hint("it may need a variable (" + policy.Command("env.pass", "NAME") + "), a key or a share; " +
			"`boxenv explain` shows what it has")
	}
	for _, grant := range failure.Local {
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

// apply shows a proposal, and writes it into the user's own settings for the project once they agree.
func apply(s *session.Session, proposal Proposal, yes bool) error {
	if len(proposal.Add) == 0 && len(proposal.Remove) == 0 {
		return nil
	}
	s.Say("a change to " + policy.LocalFile(s.Project) + ":")
	for _, grant := range proposal.Remove {
		s.Show(ui.Detail, "- "+policy.Line(grant.Setting, spell(s, grant)))
	}
	for _, grant := range proposal.Add {
		s.Show(ui.Detail, "+ "+policy.Line(grant.Setting, spell(s, grant)))
	}
	// Taking back a guess of its own needs no consent.
	if err := s.Confirm("make it, and run the command again?", yes || len(proposal.Add) == 0); err != nil {
		return err
	}
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text {
		for _, grant := range proposal.Remove {
			config = config.Remove(grant.Setting, spell(s, grant))
		}
		for _, grant := range proposal.Add {
			config = config.Add(grant.Setting, spell(s, grant))
		}
		return config
	})
}

// spell returns a grant's value as a config has it.
func spell(s *session.Session, grant Grant) string {
	if grant.Setting == HostSetting {
		return grant.Value
	}
	return s.PathRule(grant.Value)
}
