package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"boxenv/internal/broker"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

// This file judges a running box's requests for a host, or for a port on the host's loopback. The network has a lock of
// its own, so nothing here needs the state's.

// connectionWait is how long a connection to an unknown host waits for the user's answer.
const connectionWait = time.Minute

var errNoNetwork = errors.New(`this box has no network, because net.mode is "none"`)

// askForHost is for net.ask, with which a connection to an unknown host makes the request. It returns nil once the
// question is settled in the connection's favour, or by a new rule.
func (g *grants) askForHost(ctx context.Context, target netrule.Target, program string) error {
	grant, err := g.judgeHost(target.String())
	if err != nil {
		return err
	}
	if grant.Allow == nil {
		return nil
	}

	grant.Kind = hostcall.Host
	grant.Within = connectionWait
	if program != "" {
		grant.Details = append(grant.Details, "the program calls itself "+program)
	}
	return g.queue.Ask(ctx, grant, nil)
}

// judgeHost judges a request for one host, with or without a port.
func (g *grants) judgeHost(typed string) (broker.Grant, error) {
	target, subject, err := parseRequestedHost(typed)
	if err != nil {
		return broker.Grant{}, fmt.Errorf("name one host, such as example.com or example.com:8080: %w", err)
	}

	var grant broker.Grant
	grant.Subject = subject
	verdict := g.verdictOn(target)
	switch {
	case g.box.net.Mode == netrule.None:
		return broker.Grant{}, errNoNetwork
	case g.box.net.Mode == netrule.Open:
		return grant, nil
	case isLoopback(target):
		return broker.Grant{}, errors.New("for a server on the host's loopback, request its port")
	case verdict.Allowed:
		return grant, nil
	case !isOpenQuestion(verdict):
		return broker.Grant{}, errors.New(verdict.Reason)
	}

	rule, _ := netrule.Parse(subject, plan.ByRequest.Rule().String()) // A target's own spelling is always a valid rule.
	hosts := []string{subject}
	grant.Details = []string{verdict.Reason}
	grant.Allow = func() error { return g.box.net.Allow(rule) }
	grant.Saves = policy.Line("net.allow", subject)
	grant.Save = func() error { return g.session.saveNet(true, hosts) }
	grant.Deny = func(save bool) error {
		if !save {
			return nil
		}
		return g.session.saveNet(false, hosts)
	}
	grant.Moot = func() bool { return !isOpenQuestion(g.verdictOn(target)) }
	return grant, nil
}

// parseRequestedHost returns the target that a request names, and the host's own spelling of it. A name without a port
// is judged as a connection to port 443, and keeps its spelling without one.
func parseRequestedHost(typed string) (target netrule.Target, subject string, _ error) {
	target, err := netrule.ParseTarget(typed)
	if err == nil {
		return target, target.String(), nil
	}

	target, err = netrule.ParseTarget(net.JoinHostPort(strings.Trim(typed, "[]"), "443"))
	if err != nil {
		return netrule.Target{}, "", err
	}
	return target, target.Host(), nil
}

// verdictOn returns what the network's rules say of a target now. A bare address has to pass the rules for addresses
// too, which a name meets only once it is resolved.
func (g *grants) verdictOn(target netrule.Target) netrule.Verdict {
	rules := g.box.net.Rules()
	verdict := rules.Judge(target)
	if verdict.Allowed && target.Name == "" {
		return rules.JudgeAddress(netip.AddrPortFrom(target.Addr, target.Port), nil)
	}
	return verdict
}

// isOpenQuestion reports a refusal that allowing the host would lift. One that a rule of the user's has made stands.
func isOpenQuestion(verdict netrule.Verdict) bool { return !verdict.Allowed && verdict.Fix != "" }

func isLoopback(target netrule.Target) bool {
	return target.Name == "localhost" || target.Addr.IsLoopback() || target.Addr.IsUnspecified()
}

// judgePort judges a request for a port on the host's loopback.
func (g *grants) judgePort(typed string) (broker.Grant, error) {
	number, err := strconv.ParseUint(typed, 10, 16)
	port := uint16(number)
	isBoxenvs := port == redirect.ProxyPort || port == redirect.DirectPort
	if err != nil || port == 0 || isBoxenvs {
		return broker.Grant{}, fmt.Errorf("a port is a number from 1 to 65535, and %d and %d are boxenv's",
			redirect.ProxyPort, redirect.DirectPort)
	}
	if g.box.net.Mode == netrule.None {
		return broker.Grant{}, errNoNetwork
	}

	subject := strconv.Itoa(int(port))
	var grant broker.Grant
	grant.Subject = subject
	if g.box.net.Mode == netrule.Open || slices.Contains(g.box.net.HostPorts(), port) {
		return grant, nil
	}

	grant.Details = []string{"the box would reach whatever listens on that port of your loopback"}
	grant.Allow = func() error { return g.box.net.BringIn(port) }
	grant.Saves = policy.Line("net.host_ports", subject)
	grant.Save = func() error { return g.session.addLocalSetting("net.host_ports", subject) }
	return grant, nil
}
