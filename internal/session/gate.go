package session

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"boxenv/internal/gate"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
)

// askGate says what is unsaved, and has the user choose if the gate leaves that to them.
func (r *run) askGate(ctx context.Context) error {
	c := gate.Case{Git: r.facts, Folders: r.gated(), OnDirty: r.Policy.OnDirty, Draft: r.Draft != ""}
	c.CanAsk = !r.Yes && !r.isQuick() && r.attended
	r.decision = gate.Decide(c)
	for r.sayUnsaved(c); r.decision.Ask; {
		offer := gate.Offer(c, journal.Active(r.Project))
		if offer.Advice != "" {
			r.Say(offer.Advice)
		}
		key, _ := r.Ask(offer.Question, offer.Keys)
		c.Answer = cmp.Or(gate.Answers[key], policy.Refuse)
		switch key {
		case gate.Push:
			r.decision.Ask = false // The remote may have to say what it has now.
			if err := git.PushAsUser(ctx, r.facts); err != nil {
				r.Say("the push failed")
			}
		case gate.Always:
			if err := r.alwaysWrite(); err != nil {
				return err
			}
			r.Say("saved " + alwaysWrite + " in " + policy.LocalFile(r.Project))
		}
		// The question may have waited for hours.
		if c.Answer != policy.Refuse {
			if err := together(ctx, r.readMachine, r.keyReader()); err != nil {
				return err
			}
		}
		if key == gate.Push {
			c.Git, c.Folders = r.facts, r.gated()
		}
		if r.decision = gate.Decide(c); r.decision.Ask {
			r.sayUnsaved(c)
		}
	}
	if r.decision.Access == gate.Refuse {
		return errors.New("not running, because " + r.decision.Why)
	}
	return nil
}

func (r *run) sayUnsaved(c gate.Case) {
	for _, reason := range r.decision.Reasons {
		if !c.Draft {
			r.Say(reason.Summary, reason.Items...)
		}
		if r.decision.Access == gate.ReadOnly || r.decision.Access == gate.Refuse {
			r.Hint(reason.Hint)
		}
	}
}

const alwaysWrite = `gate.on_dirty = "write"`

func (s *Session) alwaysWrite() error {
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text { return config.Set("gate.on_dirty", string(policy.Write)) })
}

// isQuick reports a call such as `claude --version`, which must never stop to ask.
func (r *run) isQuick() bool {
	return r.Policy.Profiles.Agents[filepath.Base(r.Command[0])].IsQuick(r.Command[1:])
}
