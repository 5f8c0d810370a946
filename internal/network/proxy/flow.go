package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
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
	// A refused lookup has no port.
	target := strings.TrimSuffix(r.Target.String(), ":0")
	message := fmt.Sprintf("boxenv refused %s: %s. ", target, r.Reason)
	if r.Fix == "" {
		return message + "Only the user can change that, outside the box."
	}
	return message + "The user can allow it by running, outside the box: boxenv net allow " + shellescape.Quote(r.Fix)
}

// flow is one tunnel or one plain request, from its verdict to its end.
type flow struct {
	proxy  *Proxy
	from   caller
	target netrule.Target
	// forHost is set if the host would connect, and not the box.
	forHost bool
	// ctx ends when the flow must, as after a new denial.
	ctx    context.Context
	cancel context.CancelFunc

	// addrs lists the addresses that the rules have allowed. No other is dialled, so a name cannot be made to resolve
	// to one address for the verdict and to another for the connection. The proxy's lock guards it.
	addrs []netip.Addr
	// inBox is set if those addresses are on the box's own loopback.
	inBox bool
	// upstream is the host's own proxy for the target, or nil.
	upstream *url.URL
	// seals lists the keys that requests in this flow may use.
	seals []Seal

	traffic relay.Traffic
	// failure is what the log will give as the reason for its end. The proxy's lock guards it.
	failure error
}

// open judges a target and logs the verdict. The caller closes the flow.
func (p *Proxy) open(ctx context.Context, from caller, target netrule.Target, scheme string) (*flow, error) {
	f := &flow{proxy: p, from: from, target: target}
	if err := f.begin(ctx, scheme); err != nil {
		return nil, err
	}
	return f, nil
}

// Check judges a target that the host is to open, as a connection to it would be judged.
func (p *Proxy) Check(target netrule.Target, scheme string) error {
	f := &flow{proxy: p, target: target, forHost: true}
	if err := f.begin(context.Background(), scheme); err != nil {
		return err
	}
	f.unregister()
	return nil
}

// begin leaves the flow registered only if it is allowed.
func (f *flow) begin(ctx context.Context, scheme string) error {
	// The flow is registered before it is judged, so that no denial can come in between and miss it.
	if err := f.register(ctx); err != nil {
		return err
	}
	if err := f.judgeAndLog(scheme); err != nil {
		f.unregister()
		return err
	}
	return nil
}

func (f *flow) register(ctx context.Context) error {
	p := f.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return net.ErrClosed
	}
	f.ctx, f.cancel = context.WithCancel(ctx)
	p.flows[f] = true
	p.active.Add(1)
	return nil
}

func (f *flow) unregister() {
	f.cancel()
	f.proxy.mu.Lock()
	delete(f.proxy.flows, f)
	f.proxy.mu.Unlock()
	f.proxy.active.Done()
}

func (f *flow) judgeAndLog(scheme string) error {
	log := f.proxy.config.Log
	event := runlog.Event{Host: f.target.String(), Program: f.from.program}
	verdict, err := f.judge(scheme)
	if err != nil {
		event.Kind = runlog.Failed
		event.Reason = err.Error()
		log(event)
		return err
	}

	if !verdict.Allowed {
		log(refusedEvent(event.Host, event.Program, verdict))
		return &Refusal{Target: f.target, Verdict: verdict}
	}
	event.Reason = verdict.Reason

	// A key is sent only over TLS, and never to a server that the box itself runs.
	if scheme == "https" && !f.inBox {
		f.seals = usableSeals(f.proxy.config.Seals, f.from.inner, f.target)
	}
	for _, seal := range f.seals {
		event.Sealed = append(event.Sealed, seal.Name)
	}
	event.Kind = runlog.Allowed
	log(event)
	return nil
}

// judge decides on the target's name, and then on each of its addresses.
func (f *flow) judge(scheme string) (netrule.Verdict, error) {
	if verdict, refused := f.from.inner.Refuses(f.target); refused {
		return verdict, nil
	}
	if !f.forHost && f.leadIntoBox() {
		return netrule.Verdict{Allowed: true, Reason: "it is the box's own loopback"}, nil
	}
	verdict := f.proxy.judgeOrAsk(f.ctx, f.target, f.from.program)
	if !verdict.Allowed {
		return verdict, nil
	}

	upstream, err := f.proxy.config.Upstream(&url.URL{Scheme: scheme, Host: f.target.String()})
	if err != nil {
		// The error itself would quote that proxy's password.
		return verdict, errors.New("the host's proxy variable is not a URL")
	}
	f.upstream = upstream
	addrs, err := f.resolve()
	if err != nil {
		return verdict, err
	}
	own, err := OwnNetworks()
	if err != nil {
		return verdict, err
	}
	if refusal, refused := f.judgeAddresses(addrs, own); refused {
		return refusal, nil
	}
	return verdict, nil
}

// judgeAddresses keeps the addresses that the rules allow. It works under the proxy's lock, so that a new denial is
// either seen here or finds those addresses.
func (f *flow) judgeAddresses(addrs []netip.Addr, own []netip.Prefix) (refusal netrule.Verdict, refused bool) {
	p := f.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	var refusals []netrule.Verdict
	for _, addr := range addrs {
		verdict := p.rules.JudgeAddress(netip.AddrPortFrom(addr, f.target.Port), own)
		if verdict.Allowed {
			f.addrs = append(f.addrs, addr.Unmap())
		} else {
			refusals = append(refusals, verdict)
		}
	}
	if len(refusals) == 0 {
		return netrule.Verdict{}, false
	}
	// One allowed address is enough, unless the host's proxy connects: that could pick any of them.
	return refusals[0], len(f.addrs) == 0 || f.upstream != nil
}

// resolveTimeoutUpstream is how long a lookup may take if the host's proxy can connect without it.
const resolveTimeoutUpstream = 2 * time.Second

func (f *flow) resolve() ([]netip.Addr, error) {
	if f.target.Name == "" {
		return []netip.Addr{f.target.Addr}, nil
	}
	limit := dialTimeout
	if f.upstream != nil {
		limit = resolveTimeoutUpstream
	}
	ctx, cancel := context.WithTimeout(f.ctx, limit)
	defer cancel()

	// The resolver's error is not passed on, since it would name the host's name server.
	addrs, _ := f.proxy.config.Resolve(ctx, "ip", f.target.Name)
	// Behind a company's proxy, often only that proxy knows outside names.
	if len(addrs) == 0 && f.upstream == nil {
		return nil, errors.New("its name does not resolve")
	}
	return addrs, nil
}

// OwnNetworks returns the networks of the host's interfaces.
func OwnNetworks() ([]netip.Prefix, error) {
	addrs, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	var own []netip.Prefix
	for _, addr := range addrs {
		if block, err := netip.ParsePrefix(addr.String()); err == nil {
			own = append(own, block)
		}
	}
	return own, nil
}

// matches reports whether a rule applies to the flow's name or to one of its addresses.
func (f *flow) matches(rule netrule.Rule) bool {
	for _, addr := range f.addrs {
		if rule.Matches(netrule.Target{Addr: addr, Port: f.target.Port}) {
			return true
		}
	}
	return rule.Matches(f.target)
}

// fail notes why the flow has gone wrong, for the log.
func (f *flow) fail(err error) {
	f.proxy.mu.Lock()
	defer f.proxy.mu.Unlock()
	f.failure = err
}

// close logs the end of the flow.
func (f *flow) close() {
	event := runlog.Event{
		Kind:     runlog.Closed,
		Host:     f.target.String(),
		Sent:     f.traffic.Sent.Load(),
		Received: f.traffic.Received.Load(),
	}
	f.proxy.mu.Lock()
	if f.failure != nil {
		event.Reason = f.failure.Error()
	}
	f.proxy.mu.Unlock()
	f.proxy.config.Log(event)
	f.unregister()
}

// refusedEvent returns what the log says when a verdict keeps a program from a host.
func refusedEvent(host, program string, verdict netrule.Verdict) runlog.Event {
	event := runlog.Event{Kind: runlog.Refused, Host: host, Program: program, Reason: verdict.Reason, Fix: verdict.Fix}
	if rule := verdict.DeniedBy; rule != nil {
		event.DenyRule = rule.String()
		event.DenyIsLive = rule.Live
	}
	return event
}
