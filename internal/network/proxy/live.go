package proxy

import (
	"context"
	"fmt"
	"slices"

	"boxenv/internal/network/netrule"
)

// Live is the origin of a rule that the user has added to a running box.
const Live = "`boxenv net`"

// maxQuestions is how many hosts one run asks about. Later ones are refused at once.
const maxQuestions = 256

// Rules returns those in effect.
func (p *Proxy) Rules() netrule.Rules {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rules
}

// await judges a target, and lets an unknown one wait for the user's answer. One that has had none does not wait again.
func (p *Proxy) await(ctx context.Context, target netrule.Target, program string) netrule.Verdict {
	p.mu.Lock()
	verdict := p.rules.Judge(target)
	failure, asked := p.asked[target]
	waits := verdict.Unknown && p.config.Ask != nil && failure == nil && (asked || len(p.asked) < maxQuestions)
	if waits {
		p.asked[target] = nil
	}
	p.mu.Unlock()
	if waits {
		failure = p.config.Ask(ctx, target, program)
		p.mu.Lock()
		if verdict = p.rules.Judge(target); ctx.Err() == nil {
			p.asked[target] = failure
		}
		p.mu.Unlock()
	}
	if verdict.Unknown && failure != nil {
		verdict.Reason += ", and " + failure.Error()
	}
	return verdict
}

// Allow adds a rule, and takes back a Deny of the same one. It reports a denial that still stands in its way.
func (p *Proxy) Allow(rule netrule.Rule) (err error) {
	p.change(func() {
		p.rules.Allow = append(slices.Clone(p.rules.Allow), rule)
		p.rules.Deny = slices.DeleteFunc(slices.Clone(p.rules.Deny), func(r netrule.Rule) bool { return r.Origin == Live && r.String() == rule.String() })
		if at := slices.IndexFunc(p.rules.Deny, rule.Overlaps); at >= 0 {
			err = fmt.Errorf("%s is still denied by %s, and a denial wins", p.rules.Deny[at], p.rules.Deny[at].Origin)
		}
	})
	return err
}

// Deny adds a rule, and ends the connections that it covers.
func (p *Proxy) Deny(rule netrule.Rule) {
	p.change(func() {
		p.rules.Deny = append(slices.Clone(p.rules.Deny), rule)
		for s := range p.passages {
			if _, asked := p.asked[s.target]; s.deniedBy(rule) && (len(s.addrs) > 0 || !asked) {
				s.end()
			}
		}
	})
	p.transport.CloseIdleConnections()
}

func (p *Proxy) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
}
