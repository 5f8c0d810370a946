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
	Origin string // who asked for it

	name  string // with a dot in front, the names below it
	block netip.Prefix
	port  uint16
}

// Parse reads example.com, *.example.com, 10.0.0.1, 10.0.0.0/8 or [::1], each with an optional :port.
func Parse(text, origin string) (Rule, error) {
	r := Rule{Origin: origin}
	if strings.Contains(text, "://") || strings.Contains(text, "@") { // It may hold a password, so it is not quoted.
		return r, errors.New("write a host alone, such as example.com, and not a URL")
	}
	if err := r.parse(strings.TrimSpace(text)); err != nil {
		return r, fmt.Errorf("%q is not a host, a *.wildcard or a CIDR range: %w", text, err)
	}
	return r, nil
}

func (r *Rule) parse(text string) error {
	if host, port, err := net.SplitHostPort(text); err == nil {
		if r.port, err = parsePort(port); err != nil {
			return err
		}
		text = host
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	if block, err := netip.ParsePrefix(text); err == nil {
		if block.Addr().Is4In6() && block.Bits() >= 96 {
			block = netip.PrefixFrom(block.Addr().Unmap(), block.Bits()-96)
		}
		r.block = block.Masked()
		return nil
	}
	text, wild := strings.CutPrefix(text, "*.")
	t, err := parseHost(text)
	switch {
	case err != nil:
		return err
	case wild && t.Name == "":
		return errName
	case wild:
		r.name = "." + t.Name
	case t.Name != "":
		r.name = t.Name
	default:
		r.block = netip.PrefixFrom(t.Addr, t.Addr.BitLen())
	}
	return nil
}

// Matches reports whether the rule covers t. It never takes a name for an address.
func (r Rule) Matches(t Target) bool {
	switch {
	case r.port != 0 && r.port != t.Port:
		return false
	case r.name == "":
		return r.block.Contains(t.Addr) || r.block.Contains(translated(t.Addr))
	case r.name[0] == '.':
		return strings.HasSuffix(t.Name, r.name)
	}
	return t.Name == r.name
}

// Overlaps reports whether some target matches both rules.
func (r Rule) Overlaps(other Rule) bool {
	covers := func(a, b Rule) bool { return a.name == b.name || a.name[0] == '.' && strings.HasSuffix(b.name, a.name) }
	if r.port != 0 && other.port != 0 && r.port != other.port {
		return false
	}
	if r.name == "" || other.name == "" {
		return r.block.Overlaps(other.block)
	}
	return covers(r, other) || covers(other, r)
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

// String is the one spelling of the rule.
func (r Rule) String() string {
	host := r.name
	switch {
	case r.block.IsSingleIP():
		host = r.block.Addr().String()
	case r.name == "":
		host = r.block.String()
	case r.name[0] == '.':
		host = "*" + r.name
	}
	if r.port == 0 {
		return host
	}
	return net.JoinHostPort(host, fmt.Sprint(r.port))
}
