package netrule

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Rule is a host, a wildcard or a range of addresses, with one port or all of them.
type Rule struct {
	// Origin says who asked for the rule.
	Origin string
	// Live reports a rule that the user has added to a running box.
	Live bool

	// name is the host's name, or "" in a rule for addresses. With a dot in front, it stands for the names below it.
	name string
	// block is the range of a rule for addresses.
	block netip.Prefix
	// port is 0 for all ports.
	port uint16
}

// Parse reads example.com, *.example.com, 10.0.0.1, 10.0.0.0/8 or [::1], each with an optional :port.
func Parse(text, origin string) (Rule, error) {
	if strings.Contains(text, "://") || strings.Contains(text, "@") {
		// A URL may contain a password, so it is not quoted.
		return Rule{Origin: origin}, errors.New("write a host alone, such as example.com, and not a URL")
	}
	rule, err := parseRule(strings.TrimSpace(text))
	if err != nil {
		return Rule{Origin: origin}, fmt.Errorf("%q is not a host, a *.wildcard or a CIDR range: %w", text, err)
	}
	rule.Origin = origin
	return rule, nil
}

// ParseLive is Parse for a rule that the user adds to a running box.
func ParseLive(text string) (Rule, error) {
	rule, err := Parse(text, "`boxenv net`")
	rule.Live = true
	return rule, err
}

func parseRule(text string) (Rule, error) {
	hosts, port, err := cutPort(text)
	if err != nil {
		return Rule{}, err
	}
	if block, err := netip.ParsePrefix(hosts); err == nil {
		return Rule{block: unmapped(block).Masked(), port: port}, nil
	}

	hosts, isWildcard := strings.CutPrefix(hosts, "*.")
	host, err := parseHost(hosts)
	switch {
	case err != nil:
		return Rule{}, err
	case isWildcard && host.Name == "":
		return Rule{}, errName
	case isWildcard:
		return Rule{name: "." + host.Name, port: port}, nil
	case host.Name != "":
		return Rule{name: host.Name, port: port}, nil
	}
	return Rule{block: netip.PrefixFrom(host.Addr, host.Addr.BitLen()), port: port}, nil
}

// cutPort takes a rule's port off, and the brackets of an IPv6 address. The port is 0 if the rule has none.
func cutPort(text string) (hosts string, port uint16, err error) {
	hosts, portText, err := net.SplitHostPort(text)
	if err == nil {
		port, err := parsePort(portText)
		return hosts, port, err
	}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return text[1 : len(text)-1], 0, nil
	}
	return text, 0, nil
}

// unmapped returns a range such as ::ffff:10.0.0.0/104 as the IPv4 range that it stands for.
func unmapped(block netip.Prefix) netip.Prefix {
	const mappingBits = 96
	if !block.Addr().Is4In6() || block.Bits() < mappingBits {
		return block
	}
	return netip.PrefixFrom(block.Addr().Unmap(), block.Bits()-mappingBits)
}

func (r Rule) isWildcard() bool { return strings.HasPrefix(r.name, ".") }

// Matches reports whether the rule applies to t. It never takes a name for an address.
func (r Rule) Matches(t Target) bool {
	switch {
	case r.port != 0 && r.port != t.Port:
		return false
	case r.name == "":
		return r.block.Contains(t.Addr) || r.block.Contains(translated(t.Addr))
	case r.isWildcard():
		return strings.HasSuffix(t.Name, r.name)
	}
	return t.Name == r.name
}

// Overlaps reports whether some target matches both rules.
func (r Rule) Overlaps(other Rule) bool {
	if r.port != 0 && other.port != 0 && r.port != other.port {
		return false
	}
	if r.name == "" || other.name == "" {
		return r.block.Overlaps(other.block)
	}
	return r.includesName(other.name) || other.includesName(r.name)
}

// includesName reports whether the rule is for a name, or for all that a wildcard stands for.
func (r Rule) includesName(name string) bool {
	if r.isWildcard() {
		return strings.HasSuffix(name, r.name)
	}
	return name == r.name
}

// Domain returns the name that the rule is for, or "" if it is for addresses. For a wildcard it starts with a dot.
func (r Rule) Domain() string { return r.name }

// OnPort returns the rule for one port, unless it names its own.
func (r Rule) OnPort(port uint16) Rule {
	if r.port == 0 {
		r.port = port
	}
	return r
}

// String returns the rule in its canonical spelling.
func (r Rule) String() string {
	host := r.name
	switch {
	case r.block.IsSingleIP():
		host = r.block.Addr().String()
	case r.name == "":
		host = r.block.String()
	case r.isWildcard():
		host = "*" + r.name
	}
	if r.port == 0 {
		return host
	}
	return net.JoinHostPort(host, fmt.Sprint(r.port))
}
