package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/relay"
	"boxenv/internal/runlog"
)

// Refusal is a target that the rules do not allow. Its message is for the agent.
type Refusal struct {
	Target netrule.Target
	netrule.Verdict
}

func (r *Refusal) Error() string {
	message := fmt.Sprintf("boxenv refused %s: %s. ", strings.TrimSuffix(r.Target.String(), ":0"), r.Reason)
	if r.Fix == "" {
		return message + "Only the user can change that, outside the box."
	}
	return message + "The user can allow it by running, outside the box: boxenv net allow " + shellescape.Quote(r.Fix)
}

// passage is one tunnel or one plain request.
type passage struct {
	proxy    *Proxy
	from     caller
	target   netrule.Target
	ctx      context.Context
	end      context.CancelFunc
	addrs    []netip.Addr // those that were checked
	forHost  bool         // the host would connect, and not the box
	inBox    bool         // the addresses are on the box's own loopback
	upstream *url.URL
	seals    []Seal
	traffic  relay.Traffic
	failure  error
}

// open judges a target and logs the verdict. The caller closes the passage.
func (p *Proxy) open(ctx context.Context, from caller, target netrule.Target, scheme string) (*passage, error) {
	return p.begin(ctx, &passage{proxy: p, from: from, target: target}, scheme)
}

func (p *Proxy) begin(ctx context.Context, s *passage, scheme string) (*passage, error) {
	target := s.target
	s.ctx, s.end = context.WithCancel(ctx)
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, net.ErrClosed
	}
	p.passages[s] = true
	p.active.Add(1)
	p.mu.Unlock()

	verdict, err := s.judge(scheme)
	event := runlog.Event{Kind: runlog.Allowed, Host: target.String(), Reason: verdict.Reason, Program: s.from.program}
	switch {
	case err != nil:
		event.Kind, event.Reason = runlog.Failed, err.Error()
	case !verdict.Allowed:
		event.Kind, event.Fix, err = runlog.Refused, verdict.Fix, &Refusal{target, verdict}
	case scheme == "https" && !s.inBox:
		for _, seal := range p.config.Seals {
			if may, onlyToRead := s.from.inner.MayUse(seal.Name); may && seal.covers(target) {
				seal.onlyToRead = onlyToRead
				s.seals, event.Sealed = append(s.seals, seal), append(event.Sealed, seal.Name)
			}
		}
	}
	if p.config.Log(event); err != nil {
		s.forget()
		return nil, err
	}
	return s, nil
}

// Check judges a target that the host is to open, as a connection to it would be judged.
func (p *Proxy) Check(target netrule.Target, scheme string) error {
	s, err := p.begin(context.Background(), &passage{proxy: p, target: target, forHost: true}, scheme)
	if err == nil {
		s.forget()
	}
	return err
}

func (s *passage) judge(scheme string) (netrule.Verdict, error) {
	if verdict, refused := s.from.inner.Refuses(s.target); refused {
		return verdict, nil
	} else if !s.forHost && s.turnBack() {
		return netrule.Verdict{Allowed: true, Reason: "it is the box's own loopback"}, nil
	}
	p := s.proxy
	verdict := p.await(s.ctx, s.target, s.from.program)
	if !verdict.Allowed {
		return verdict, nil
	}
	var err error
	if s.upstream, err = p.config.Upstream(&url.URL{Scheme: scheme, Host: s.target.String()}); err != nil {
		return verdict, errors.New("the host's proxy variable is not a URL") // The error would quote its password.
	}
	addrs, err := s.resolve()
	if err != nil {
		return verdict, err
	}
	own, err := OwnNetworks()
	if err != nil {
		return verdict, err
	}
	// Under the lock, so that a denial either is seen here or finds the addresses.
	p.mu.Lock()
	defer p.mu.Unlock()
	var refusal netrule.Verdict
	for _, addr := range addrs {
		if v := p.rules.JudgeAddress(netip.AddrPortFrom(addr, s.target.Port), own); v.Allowed {
			s.addrs = append(s.addrs, addr.Unmap())
		} else if refusal.Reason == "" {
			refusal = v
		}
	}
	// An upstream proxy could pick any of them.
	if refusal.Reason != "" && (len(s.addrs) == 0 || s.upstream != nil) {
		return refusal, nil
	}
	return verdict, nil
}

func (s *passage) resolve() ([]netip.Addr, error) {
	if s.target.Name == "" {
		return []netip.Addr{s.target.Addr}, nil
	}
	limit := dialTimeout
	if s.upstream != nil {
		limit = 2 * time.Second
	}
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	addrs, _ := s.proxy.config.Resolve(ctx, "ip", s.target.Name) // Its error would name the host's name server.
	// Behind a company's proxy, often only that proxy knows outside names.
	if len(addrs) == 0 && s.upstream == nil {
		return nil, errors.New("its name does not resolve")
	}
	return addrs, nil
}

// OwnNetworks returns the networks of the host's interfaces.
func OwnNetworks() ([]netip.Prefix, error) {
	addrs, err := net.InterfaceAddrs()
	var own []netip.Prefix
	for _, addr := range addrs {
		if block, err := netip.ParsePrefix(addr.String()); err == nil {
			own = append(own, block)
		}
	}
	return own, err
}

// deniedBy reports whether a rule covers the passage's name or one of its addresses.
func (s *passage) deniedBy(rule netrule.Rule) bool {
	return rule.Matches(s.target) || slices.ContainsFunc(s.addrs, func(addr netip.Addr) bool {
		return rule.Matches(netrule.Target{Addr: addr, Port: s.target.Port})
	})
}

func (s *passage) fail(err error) {
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	s.failure = err
}

func (s *passage) close() {
	event := runlog.Event{Kind: runlog.Closed, Host: s.target.String(), Sent: s.traffic.Sent.Load(), Received: s.traffic.Received.Load()}
	s.proxy.mu.Lock()
	if s.failure != nil {
		event.Reason = s.failure.Error()
	}
	s.proxy.mu.Unlock()
	s.proxy.config.Log(event)
	s.forget()
}

func (s *passage) forget() {
	s.end()
	s.proxy.mu.Lock()
	delete(s.proxy.passages, s)
	s.proxy.mu.Unlock()
	s.proxy.active.Done()
}
