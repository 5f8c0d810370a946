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
