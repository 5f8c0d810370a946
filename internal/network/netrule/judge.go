package netrule

import (
	"net/netip"
	"slices"
)

// Mode is a network mode.
type Mode string

// These are the values of the setting net.mode.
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
	Mode  Mode
	Allow []Rule
	Deny  []Rule
}

// Verdict is a decision and its reason.
type Verdict struct {
	Allowed bool
	Reason  string
	// Unknown is set in a refusal if no rule speaks of the target, so that the user could be asked.
	Unknown bool
	// Fix is what the user would have to allow. It is empty if allowing cannot help.
	Fix string
	// DeniedBy is the rule of Rules.Deny that refuses the target. It is nil if there is none.
	DeniedBy *Rule
}

// find returns the first of rules that matches t.
func find(rules []Rule, t Target) (Rule, bool) {
	for _, rule := range rules {
		if rule.Matches(t) {
			return rule, true
		}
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
	case t.Name == "" && r.deniesAName():
		return Verdict{Reason: "a bare address could belong to a denied name", Unknown: true, Fix: t.Host()}
	}
	return Verdict{Allowed: true, Reason: "it is public"}
}

func (r Rules) deniesAName() bool {
	return slices.ContainsFunc(r.Deny, func(rule Rule) bool { return rule.name != "" })
}

func denial(rule Rule) Verdict {
	return Verdict{Reason: rule.String() + " is denied by " + rule.Origin, DeniedBy: &rule}
}

// JudgeAddress decides on one address of a target that Judge allows. The networks of the host's interfaces are in own.
func (r Rules) JudgeAddress(address netip.AddrPort, own []netip.Prefix) Verdict {
	t := Target{Addr: address.Addr().Unmap().WithZone(""), Port: address.Port()}
	if rule, denied := find(r.Deny, t); denied {
		return denial(rule)
	}
	if r.Mode == Open {
		return Verdict{Allowed: true}
	}
	within, isReserved := reservation(t.Addr, own)
	if r.Mode.Filtered() && (!isReserved || r.allowsReserved(t, within.block)) {
		return Verdict{Allowed: true}
	}
	return Verdict{Reason: t.Host() + " is a " + within.kind + " address", Fix: t.String()}
}

// allowsReserved reports whether an address in a reserved range is allowed by a rule that lies wholly within that
// range. So neither a name nor 0.0.0.0/0 opens the user's own network.
func (r Rules) allowsReserved(t Target, within netip.Prefix) bool {
	for _, rule := range r.Allow {
		liesWithin := rule.block.Bits() >= within.Bits() && within.Contains(translated(rule.block.Addr()))
		if liesWithin && rule.Matches(t) {
			return true
		}
	}
	return false
}
