package report

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"boxenv/internal/network"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/policy"
)

const (
	allowSetting     = "net.allow"
	denySetting      = "net.deny"
	hostPortsSetting = "net.host_ports"
)

// parseHost takes a host without a port for one of HTTPS.
func parseHost(text string) (netrule.Target, error) {
	if target, err := netrule.ParseTarget(text); err == nil {
		return target, nil
	}
	return netrule.ParseTarget(net.JoinHostPort(strings.Trim(text, "[]"), "443"))
}

func (b Box) answerHost(target netrule.Target) Answer {
	rules := b.Plan.Net.Rules
	if target.Name == "localhost" {
		target = netrule.Target{Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1}), Port: target.Port}
	}
	a := Answer{Kind: hostKind, Subject: target.String()}
	if rules.Mode.Filtered() && rules.StaysInBox(target, network.LoopbackNames()[target.Name]) {
		a.Yes = true
		a.State = "the box's own loopback"
		a.Reason = "/etc/hosts names it so"
		a.offer(denySetting, target.Host())
		return a
	}

	verdict := judgeUnresolved(rules, target)
	a.setReachable(verdict.Allowed, verdict.Reason)
	if verdict.Allowed && target.Name != "" && rules.Mode.Filtered() {
		a.State += ", if its address is public or allowed"
	}
	b.adviseOnHost(&a, target, verdict)
	if verdict.Unknown {
		for _, agent := range b.agentsThatReach(target) {
			a.Reason += "; " + agent + " does reach it, as its provider"
		}
	}
	return a
}

// judgeUnresolved judges a target as far as that is possible without resolving a name.
func judgeUnresolved(rules netrule.Rules, target netrule.Target) netrule.Verdict {
	verdict := rules.Judge(target)
	if !verdict.Allowed || target.Name != "" {
		return verdict
	}
	// If the host's networks cannot be listed, a run says why.
	own, _ := proxy.OwnNetworks()
	byAddress := rules.JudgeAddress(netip.AddrPortFrom(target.Addr, target.Port), own)
	if !byAddress.Allowed {
		return byAddress
	}
	return verdict
}

func (a *Answer) setReachable(reachable bool, reason string) {
	a.Yes = reachable
	a.Reason = reason
	a.State = "not reachable"
	if reachable {
		a.State = "reachable"
	}
}

// adviseOnHost fills in the change. It also corrects the answer for the loopback, which the proxy's rules do not
// decide.
func (b Box) adviseOnHost(a *Answer, target netrule.Target, verdict netrule.Verdict) {
	isLoopback := target.Addr.IsLoopback()
	port := fmt.Sprint(target.Port)
	switch {
	case isLoopback && slices.Contains(b.Plan.Net.HostPorts, target.Port):
		a.setReachable(true, hostPortsSetting)
		a.offerRemoval(hostPortsSetting, policy.Local, hostPortsSetting, port)
	case !b.Plan.Net.Mode.Filtered():
		a.offer("net.mode", "allowlist")
	case verdict.Allowed && isLoopback:
		a.setReachable(false, "a connection to it stays on the box's own loopback")
		a.offer(hostPortsSetting, port)
	case verdict.Allowed:
		a.offer(denySetting, target.Host())
	case verdict.Fix == "":
		b.offerUndoingDenial(a, target)
	case isLoopback:
		a.offer(hostPortsSetting, port)
	default:
		a.offer(allowSetting, verdict.Fix)
	}
}

func (b Box) offerUndoingDenial(a *Answer, target netrule.Target) {
	a.Change = "take it out of " + denySetting
	for _, denial := range b.Plan.Net.Deny {
		if denial.Matches(target) {
			a.offerRemoval(denySetting, b.Policy.NetDeny.ScopeOf(denial), denySetting, denial.String())
			return
		}
	}
}

// agentsThatReach names the project's agents whose provider is at a target.
func (b Box) agentsThatReach(target netrule.Target) []string {
	var names []string
	profiles := b.Policy.Profiles
	for _, name := range slices.Sorted(maps.Keys(profiles.Agents)) {
		// A profile's hosts were checked when it was loaded.
		hosts, _ := profiles.Network.Rules("", profiles.Agents[name].Hosts...)
		isProvider := slices.ContainsFunc(hosts, func(host netrule.Rule) bool { return host.Matches(target) })
		if isProvider && slices.Contains(b.Policy.Agents, name) {
			names = append(names, name)
		}
	}
	return names
}
