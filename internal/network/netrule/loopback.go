package netrule

import (
	"net/netip"
	"slices"
	"strings"
)

// LoopbackNames are the names of a hosts file that have only loopback addresses.
type LoopbackNames map[string][]netip.Addr

// byteOrderMark is what some editors put at the start of a hosts file.
const byteOrderMark = "\ufeff"

// ParseHosts reads the text of /etc/hosts. It leaves out localhost, which a client sends to a proxy only if it means
// the proxy's own machine.
func ParseHosts(text string) LoopbackNames {
	names := LoopbackNames{}
	excluded := []string{"localhost"}
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		addr, err := netip.ParseAddr(words[0])
		if err != nil {
			continue
		}
		for _, word := range words[1:] {
			host, err := parseHost(word)
			if err != nil || host.Name == "" {
				continue
			}
			if addr.IsLoopback() {
				names[host.Name] = append(names[host.Name], addr.Unmap())
			} else {
				excluded = append(excluded, host.Name)
			}
		}
	}
	for _, name := range excluded {
		delete(names, name)
	}
	return names
}

// LoopbackLines returns those lines of a hosts file that are for the loopback.
func LoopbackLines(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		if addr, err := netip.ParseAddr(words[0]); err == nil && addr.IsLoopback() {
			kept.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return kept.String()
}

// StaysInBox reports whether a target, whose name has these loopback addresses, means the box's own loopback.
// It does unless the rules speak otherwise: they deny it, or let it reach the host's.
func (r Rules) StaysInBox(t Target, addrs []netip.Addr) bool {
	if len(addrs) == 0 {
		return false
	}
	if _, denied := find(r.Deny, t); denied {
		return false
	}
	for _, addr := range addrs {
		if _, denied := find(r.Deny, Target{Addr: addr, Port: t.Port}); denied {
			return false
		}
		reachesHost := r.Judge(t).Allowed && r.JudgeAddress(netip.AddrPortFrom(addr, t.Port), nil).Allowed
		if reachesHost {
			return false
		}
	}
	return true
}

// hostLoopback lists the ways to name the loopback on which a port of the host's answers.
var hostLoopback = []Target{
	{Name: "localhost"},
	{Addr: netip.AddrFrom4([4]byte{127, 0, 0, 1})},
	{Addr: netip.IPv6Loopback()},
}

// MatchesLoopback reports whether the rule matches a port of the host's loopback.
func (r Rule) MatchesLoopback(port uint16) bool {
	return slices.ContainsFunc(hostLoopback, func(t Target) bool {
		t.Port = port
		return r.Matches(t)
	})
}

// LoopbackPort returns the port if the rule is for one port of that loopback and nothing else, or 0.
func (r Rule) LoopbackPort() uint16 {
	isForOneHost := r.name != "" || r.block.IsSingleIP()
	if isForOneHost && r.MatchesLoopback(r.port) {
		return r.port
	}
	return 0
}
