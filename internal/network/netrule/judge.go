package netrule

import (
	"net/netip"
	"slices"
)

// Mode is a network mode.
type Mode string

// The values of net.mode.
const (
	Open      Mode = "open"
	Public    Mode = "public"
	Allowlist Mode = "allowlist"
	None      Mode = "none"
)

// Filtered reports a mode in which the proxy is the only way out.
func (m Mode) Filtered() bool { return m == Public || m == Allowlist }

// Rules is all that decides a run's connections. Its zero value allows none.
type Rules struct {
	Mode        Mode
	Allow, Deny []Rule
}

// Verdict is a decision and its reason.
type Verdict struct {
	Allowed bool
	Reason  string
	Unknown bool   // no rule speaks of the target
	Fix     string // what the user would have to allow; empty if allowing cannot help
}

func find(rules []Rule, t Target) (Rule, bool) {
	if at := slices.IndexFunc(rules, func(r Rule) bool { return r.Matches(t) }); at >= 0 {
		return rules[at], true
	}
	return Rule{}, false
}

// Judge decides on a target before its name is resolved. Each of its addresses must then pass JudgeAddress.
func (r Rules) Judge(t Target) Verdict {
	if rule, denied := find(r.Deny, t); denied {
		return denial(rule)
	}
	rule, allowed := find(r.Allow, t)
	switch {
	case r.Mode == Open:
		return Verdict{Allowed: true, Reason: "the network is open"}
	case !r.Mode.Filtered():
		return Verdict{Reason: "the box has no network"}
	case allowed:
		return Verdict{Allowed: true, Reason: "allowed by " + rule.Origin}
	case r.Mode == Allowlist:
		return Verdict{Reason: "it is not on the allowlist", Unknown: true, Fix: t.Host()}
	case t.Name == "" && slices.ContainsFunc(r.Deny, func(rule Rule) bool { return rule.name != "" }):
		return Verdict{Reason: "a bare address could belong to a denied name", Unknown: true, Fix: t.Host()}
	}
	return Verdict{Allowed: true, Reason: "it is public"}
}

func denial(rule Rule) Verdict {
	return Verdict{Reason: rule.String() + " is denied by " + rule.Origin}
}

// JudgeAddress decides on one address of a target that Judge allows. own are the
// networks of the host's interfaces. One that is not public needs a rule that lies
// wholly within its range, so that neither a name nor 0.0.0.0/0 opens it.
func (r Rules) JudgeAddress(address netip.AddrPort, own []netip.Prefix) Verdict {
	t := Target{Addr: address.Addr().Unmap().WithZone(""), Port: address.Port()}
	if rule, denied := find(r.Deny, t); denied {
		return denial(rule)
	}
	within, isReserved := reservation(t.Addr, own)
	if r.Mode == Open || r.Mode.Filtered() && (!isReserved || slices.ContainsFunc(r.Allow, func(rule Rule) bool {
		return rule.Matches(t) && rule.block.Bits() >= within.block.Bits() && within.block.Contains(translated(rule.block.Addr()))
	})) {
		return Verdict{Allowed: true}
	}
	return Verdict{Reason: t.Host() + " is a " + within.kind + " address", Fix: t.String()}
}
