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

// reserved is a range of addresses that is not public.
type reserved struct {
	block netip.Prefix
	kind  string
}

// The first that holds an address counts.
var notPublic = []reserved{
	{netip.MustParsePrefix("0.0.0.0/8"), "loopback"},
	{netip.MustParsePrefix("127.0.0.0/8"), "loopback"},
	{netip.MustParsePrefix("::/127"), "loopback"},
	{netip.MustParsePrefix("10.0.0.0/8"), "private"},
	{netip.MustParsePrefix("172.16.0.0/12"), "private"},
	{netip.MustParsePrefix("192.168.0.0/16"), "private"},
	{netip.MustParsePrefix("fc00::/7"), "private"},
	{netip.MustParsePrefix("169.254.0.0/16"), "link-local"},
	{netip.MustParsePrefix("fe80::/10"), "link-local"},
	{netip.MustParsePrefix("100.64.0.0/10"), "carrier-NAT"},
	{netip.MustParsePrefix("168.63.129.16/32"), "cloud-internal"}, // Azure's host agent
	{netip.MustParsePrefix("192.0.0.0/24"), "reserved"},
	{netip.MustParsePrefix("198.18.0.0/15"), "reserved"},
	{netip.MustParsePrefix("224.0.0.0/3"), "reserved"},
	// Teredo and 6to4 wrap an IPv4 address, which may be private.
	{netip.MustParsePrefix("2001::/23"), "reserved"},
	{netip.MustParsePrefix("2002::/16"), "reserved"},
	// All that is outside 2000::/3.
	{netip.MustParsePrefix("::/3"), "reserved"},
	{netip.MustParsePrefix("4000::/2"), "reserved"},
	{netip.MustParsePrefix("8000::/1"), "reserved"},
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// translated returns the IPv4 address that a NAT64 gateway would turn addr into, or else addr.
func translated(addr netip.Addr) netip.Addr {
	if bytes := addr.As16(); nat64.Contains(addr) {
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr
}

// reservation returns the range that makes an address not public. own are the networks of the host's interfaces.
func reservation(addr netip.Addr, own []netip.Prefix) (reserved, bool) {
	addr = translated(addr)
	for _, r := range notPublic {
		if r.block.Contains(addr) {
			return r, true
		}
	}
	for _, block := range own {
		if block.Contains(addr) {
			return reserved{block, "local"}, true
		}
	}
	return reserved{}, false
}
