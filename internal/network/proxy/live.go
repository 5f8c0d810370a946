package proxy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"boxenv/internal/network/netrule"
	"boxenv/internal/runlog"
)

// Live is the origin of a rule that the user has added to a running box.
const Live = "`boxenv net`"

// maxQuestions is how many hosts one run asks about. Later ones are refused at once.
const maxQuestions = 256

// question is a host that has been put to the user. It is asked once.
type question struct{ deadline time.Time }

// await judges a target, and lets an unknown one wait for the user's answer.
func (p *Proxy) await(ctx context.Context, target netrule.Target) netrule.Verdict {
	for {
		p.mu.Lock()
		verdict, changed, q := p.rules.Judge(target), p.changed, p.waiting[target]
		isNew := verdict.Unknown && p.config.AskFor > 0 && q == nil && len(p.waiting) < maxQuestions
		if isNew {
			q = &question{time.Now().Add(p.config.AskFor)}
			p.waiting[target] = q
		}
		p.mu.Unlock()
		if !verdict.Unknown || q == nil {
			return verdict
		}
		if isNew {
			p.config.Log(runlog.Event{Kind: runlog.Asked, Host: target.String(), Reason: verdict.Reason, Fix: verdict.Fix})
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return verdict
		case <-time.After(time.Until(q.deadline)):
			verdict.Reason += ", and the user did not answer in time"
			return verdict
		}
	}
}

// Waiting returns the targets that wait for an answer now, oldest first.
func (p *Proxy) Waiting() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var targets []string
	byAge := func(a, b netrule.Target) int { return p.waiting[a].deadline.Compare(p.waiting[b].deadline) }
	for _, target := range slices.SortedFunc(maps.Keys(p.waiting), byAge) {
		if time.Now().Before(p.waiting[target].deadline) && p.rules.Judge(target).Unknown {
			targets = append(targets, target.String())
		}
	}
	return targets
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
			if s.deniedBy(rule) && (len(s.addrs) > 0 || p.waiting[s.target] == nil) {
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
	close(p.changed)
	p.changed = make(chan struct{})
}
