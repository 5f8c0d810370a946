package proxy

import (
	"context"
	"fmt"
	"slices"

	"boxenv/internal/network/netrule"
)

// maxQuestions is how many hosts one run asks about. Later ones are refused at once.
const maxQuestions = 256

// Rules returns the rules in effect, with those that the user has added during the run.
func (p *Proxy) Rules() netrule.Rules {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rules
}

// judgeOrAsk judges a target, and has an unknown one wait for the user's answer. A target for which that has come to
// nothing does not wait a second time.
func (p *Proxy) judgeOrAsk(ctx context.Context, target netrule.Target, program string) netrule.Verdict {
	p.mu.Lock()
	verdict := p.rules.Judge(target)
	failure, wasAsked := p.asked[target]
	canAsk := p.config.Ask != nil && (wasAsked || len(p.asked) < maxQuestions)
	waits := verdict.Unknown && canAsk && failure == nil
	if waits {
		p.asked[target] = nil
	}
	p.mu.Unlock()

	if waits {
		failure = p.config.Ask(ctx, target, program)
		p.mu.Lock()
		verdict = p.rules.Judge(target)
		// If the client has given up, the user may still answer, so the next one may wait again.
		if ctx.Err() == nil {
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
func (p *Proxy) Allow(rule netrule.Rule) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The lists are replaced and not changed, since Rules has handed them out.
	p.rules.Allow = append(slices.Clone(p.rules.Allow), rule)
	p.rules.Deny = slices.DeleteFunc(slices.Clone(p.rules.Deny), func(denial netrule.Rule) bool {
		return denial.Live && denial.String() == rule.String()
	})
	for _, denial := range p.rules.Deny {
		if rule.Overlaps(denial) {
			return fmt.Errorf("%s is still denied by %s, and a denial wins", denial, denial.Origin)
		}
	}
	return nil
}

// Deny adds a rule, and ends the connections that it matches.
func (p *Proxy) Deny(rule netrule.Rule) {
	p.mu.Lock()
	p.rules.Deny = append(slices.Clone(p.rules.Deny), rule)
	for f := range p.flows {
		// A flow that is waiting for the user is left to be judged again, so that its client hears why it is refused.
		_, wasAsked := p.asked[f.target]
		isWaiting := wasAsked && len(f.addrs) == 0
		if f.matches(rule) && !isWaiting {
			f.cancel()
		}
	}
	p.mu.Unlock()
	p.transport.CloseIdleConnections()
}
