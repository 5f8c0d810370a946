package netrule

import (
	"net/netip"
	"slices"
	"strings"
)

// LoopbackNames are the names of a hosts file that have only loopback addresses.
type LoopbackNames map[string][]netip.Addr

// ParseHosts reads the text of /etc/hosts. It leaves out localhost, which no client sends to a proxy unless it means the proxy's own.
func ParseHosts(text string) LoopbackNames {
	names, others := LoopbackNames{}, []string{"localhost"}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		addr, err := netip.ParseAddr(words[0])
		for _, word := range words[1:] {
			switch host, hostErr := parseHost(word); {
			case err != nil || hostErr != nil || host.Name == "":
			case addr.IsLoopback():
				names[host.Name] = append(names[host.Name], addr.Unmap())
			default:
				others = append(others, host.Name)
			}
		}
	}
	for _, name := range others {
		delete(names, name)
	}
	return names
}

// LoopbackLines returns those lines of a hosts file that are for the loopback.
func LoopbackLines(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if words := strings.Fields(line); len(words) > 1 {
			if addr, err := netip.ParseAddr(words[0]); err == nil && addr.IsLoopback() {
				kept.WriteString(strings.Join(words, " ") + "\n")
			}
		}
	}
	return kept.String()
}

// StaysInBox reports whether a target, whose name has these loopback addresses, means the box's own loopback.
// It does unless the rules speak otherwise: they deny it, or let it reach the host's.
func (r Rules) StaysInBox(t Target, addrs []netip.Addr) bool {
	if _, denied := find(r.Deny, t); denied || len(addrs) == 0 {
		return false
	}
	return !slices.ContainsFunc(addrs, func(addr netip.Addr) bool {
		_, denied := find(r.Deny, Target{Addr: addr, Port: t.Port})
		return denied || r.Judge(t).Allowed && r.JudgeAddress(netip.AddrPortFrom(addr, t.Port), nil).Allowed
	})
}

// hostLoopback are the ways to name the loopback on which a port of the host's answers.
var hostLoopback = []Target{{Name: "localhost"}, {Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1})}, {Addr: netip.IPv6Loopback()}}

// CoversLoopback reports whether the rule matches a port of the host's loopback.
func (r Rule) CoversLoopback(port uint16) bool {
	return slices.ContainsFunc(hostLoopback, func(t Target) bool {
		t.Port = port
		return r.Matches(t)
	})
}

// LoopbackPort returns the port if the rule is for one port of that loopback and nothing else, or 0.
func (r Rule) LoopbackPort() uint16 {
	if (r.name != "" || r.block.IsSingleIP()) && r.CoversLoopback(r.port) {
		return r.port
	}
	return 0
}
