// Package redirect has the kernel bring every TCP connection that would leave a network namespace to one port of
// its loopback. It opens no way out: the namespace still has only its loopback, and all else fails as unreachable.
package redirect

import (
	"fmt"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// These are the ports on which boxenv listens in a box. The first two are above those that Linux hands out.
const (
	ProxyPort  = 61080
	DirectPort = 61081
	DNSPort    = 53
)

// Namespace makes sockets in a network namespace, which the caller has to own.
type Namespace func(domain, kind, protocol int) (*os.File, error)

const (
	// loopbackIndex is the number of the interface lo in every namespace.
	loopbackIndex = 1
	// routingTable is the table that has the one route, to the loopback.
	routingTable = 100
)

// family describes IPv4 or IPv6.
type family struct {
	number byte
	// destinationOffset is where a packet's header has its destination.
	destinationOffset uint32
	// loopbackPrefix has the bytes with which every loopback address starts.
	loopbackPrefix []byte
	loopback       netip.Addr
}

var (
	ipv4 = family{
		number:            unix.AF_INET,
		destinationOffset: 16,
		loopbackPrefix:    []byte{127},
		loopback:          netip.AddrFrom4([4]byte{127, 0, 0, 1}),
	}
	ipv6 = family{
		number:            unix.AF_INET6,
		destinationOffset: 24,
		loopbackPrefix:    netip.IPv6Loopback().AsSlice(),
		loopback:          netip.IPv6Loopback(),
	}
)

// Raise brings the loopback up, as `ip link set lo up` would.
func (n Namespace) Raise() error {
	link := unix.IfInfomsg{Index: loopbackIndex, Flags: unix.IFF_UP, Change: unix.IFF_UP}
	return n.send(unix.NETLINK_ROUTE, message(unix.RTM_SETLINK, unix.NLM_F_ACK, encode(link)))
}

// Install sends TCP to DirectPort. With an error, connections are as unreachable as they were.
func (n Namespace) Install() error {
	if err := n.send(unix.NETLINK_NETFILTER, nftables()); err != nil {
		return fmt.Errorf("nftables: %w", err)
	}
	if err := n.send(unix.NETLINK_ROUTE, ipv4.routes()); err != nil {
		return fmt.Errorf("routing rules: %w", err)
	}
	// The machine may have IPv6 turned off.
	_ = n.send(unix.NETLINK_ROUTE, ipv6.routes())
	return nil
}

// routes gives TCP a route to every address, without which a connection would fail before nftables saw it. The
// messages do what these commands would:
//
//	ip route add local default dev lo table 100
//	ip rule add ipproto tcp lookup 100
func (f family) routes() []byte {
	route := unix.RtMsg{
		Family:   f.number,
		Table:    routingTable,
		Protocol: unix.RTPROT_BOOT,
		Scope:    unix.RT_SCOPE_HOST,
		Type:     unix.RTN_LOCAL,
	}
	addRoute := message(unix.RTM_NEWROUTE, unix.NLM_F_CREATE,
		encode(route),
		attribute(unix.RTA_OIF, encode(uint32(loopbackIndex))),
		attribute(unix.RTA_PREFSRC, f.loopback.AsSlice()),
	)

	// A rule's header is laid out as a route's is, with its action in the place of the type.
	rule := unix.RtMsg{Family: f.number, Table: routingTable, Type: unix.FR_ACT_TO_TBL}
	addRule := message(unix.RTM_NEWRULE, unix.NLM_F_CREATE|unix.NLM_F_ACK,
		encode(rule),
		attribute(unix.FRA_IP_PROTO, []byte{unix.IPPROTO_TCP}),
	)
	return slices.Concat(addRoute, addRule)
}
