package session

import (
	"context"
	"errors"
	"path/filepath"

	"boxenv/internal/gate"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/session/secrets"
	"boxenv/internal/session/survey"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/journal"
)

// This file puts a run's case to the gate, and the gate's question to the user.

// alwaysWrite is the setting that the answer "always" saves.
const alwaysWrite = `gate.on_dirty = "write"`

// findings is what a launch has read of the host.
type findings struct {
	trees survey.Trees
	keys  secrets.Keys
}

// passedGate is a run that the gate has let through.
type passedGate struct {
	findings

	// gateCase is what decision was made from.
	gateCase gate.Case
	decision gate.Decision
}

// policyCase returns what the policy tells the gate.
func (s *Session) policyCase() gate.Case {
	return gate.Case{OnDirty: s.Policy.OnDirty, Push: s.Policy.Pushes(), FixedMounts: s.Policy.GVisor}
}

// caseFor returns all that the gate goes by for a request, apart from git's facts.
func (s *Session) caseFor(request Request) gate.Case {
	c := s.policyCase()
	c.Draft = request.Draft != ""
	c.OnMachine = s.Policy.On != ""
	c.CanAsk = s.Attended() && !request.Yes && !s.isQuick(request.Command)
	return c
}

// isQuick reports a call such as `claude --version`, which must never stop to ask.
func (s *Session) isQuick(command []string) bool {
	agent := s.Policy.Profiles.Agents[filepath.Base(command[0])]
	return agent.IsQuick(command[1:])
}

// withFacts returns a case with the facts of the trees.
func withFacts(c gate.Case, trees survey.Trees) gate.Case {
	c.Git = trees.Project.Facts
	c.Folders = trees.FolderFacts()
	return c
}

// readTrees inspects the folders that a run may write, as closely as its case needs.
func (s *Session) readTrees(ctx context.Context, c gate.Case) survey.Trees {
	options := survey.Options{Verify: gitinspect.ByTracking}
	if c.AlwaysDraft() {
		// A draft loses no work, pushed or not, and can write no second folder.
		options = survey.Options{Verify: gitinspect.Offline, ProjectOnly: true}
	} else if s.Policy.AskRemote {
		options.Verify = gitinspect.ByRemote
	}
	return s.surveyor().ReadTrees(ctx, options)
}

// rereadTrees inspects the folders again, once the user has chosen. Whether their work is pushed no longer matters, so
// no remote is asked.
func (s *Session) rereadTrees(ctx context.Context) survey.Trees {
	return s.surveyor().ReadTrees(ctx, survey.Options{Verify: gitinspect.Offline})
}

// passGate says what is unsaved, and has the user choose for as long as the gate leaves that to them. A refusal is an
// error.
func (s *Session) passGate(ctx context.Context, c gate.Case, found findings) (passedGate, error) {
	c = withFacts(c, found.trees)
	decision := gate.Decide(c)
	if !c.AlwaysDraft() {
		s.sayUnsaved(decision)
	}

	for decision.Ask {
		key := s.askAtGate(c)
		c.Answer = gate.AnswerFor(key)
		if c.Answer != policy.Refuse {
			var err error
			found, err = s.followAnswer(ctx, key, c)
			if err != nil {
				return passedGate{}, err
			}
		}
		// Only a push is judged anew. Any other answer is about the facts that the user was shown.
		if key == gate.Push {
			c = withFacts(c, found.trees)
		}

		decision = gate.Decide(c)
		if decision.Ask {
			s.sayUnsaved(decision)
		}
	}

	if decision.Access == gate.Refuse {
		return passedGate{}, errors.New("not running, because " + decision.Why)
	}
	return passedGate{findings: found, gateCase: c, decision: decision}, nil
}

// sayUnsaved gives the gate's reasons. How to lift each is said only if they keep the run from writing.
func (s *Session) sayUnsaved(decision gate.Decision) {
	for _, reason := range decision.Reasons {
		s.Say(reason.Summary, reason.Items...)
		if decision.Access == gate.ReadOnly || decision.Access == gate.Refuse {
			s.Hint(reason.Hint)
		}
	}
}

// askAtGate returns the key that the user has pressed.
func (s *Session) askAtGate(c gate.Case) byte {
	prompt := gate.Offer(c, journal.Active(s.Project))
	if prompt.Advice != "" {
		s.Say(prompt.Advice)
	}
	key, _ := s.Ask(prompt.Question, prompt.Keys) // An interrupted question gives no key, which quits.
	return key
}

// followAnswer does what a key asks for besides choosing the access. Then it reads the host again, because the question
// may have waited for hours.
func (s *Session) followAnswer(ctx context.Context, key byte, c gate.Case) (findings, error) {
	switch key {
	case gate.Push:
		if err := git.PushAsUser(ctx, c.Git); err != nil {
			s.Say("the push failed") // Git has said why, on the terminal.
		}
	case gate.Always:
		if err := s.saveAlwaysWrite(); err != nil {
			return findings{}, err
		}
		s.Say("saved " + alwaysWrite + " in " + policy.LocalFile(s.Project))
	}

	keyring := secrets.BeginReading(s.Vault())
	var trees survey.Trees
	if key == gate.Push {
		trees = s.readTrees(ctx, c) // The remote may have to confirm what it has now.
	} else {
		trees = s.rereadTrees(ctx)
	}
	keys, err := keyring.Keys()
	if err != nil {
		return findings{}, err
	}
	return findings{trees: trees, keys: keys}, nil
}

// saveAlwaysWrite has the project's later runs write after a checkpoint, without asking.
func (s *Session) saveAlwaysWrite() error {
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text {
		return config.Set("gate.on_dirty", string(policy.Write))
	})
}
