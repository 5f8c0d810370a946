package netrule

import (
	"net/netip"
)

// reserved is a range of addresses that is not public.
type reserved struct {
	block netip.Prefix
	// kind is the word for such an address in a message.
	kind string
}

// notPublic lists the reserved ranges. Where they overlap, the first counts.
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
	// Azure's host agent has an address that is otherwise public.
	{netip.MustParsePrefix("168.63.129.16/32"), "cloud-internal"},
	{netip.MustParsePrefix("192.0.0.0/24"), "reserved"},
	{netip.MustParsePrefix("198.18.0.0/15"), "reserved"},
	{netip.MustParsePrefix("224.0.0.0/3"), "reserved"},
	// Teredo and 6to4 wrap an IPv4 address, which may be private.
	{netip.MustParsePrefix("2001::/23"), "reserved"},
	{netip.MustParsePrefix("2002::/16"), "reserved"},
	// These three make up all that is outside 2000::/3.
	{netip.MustParsePrefix("::/3"), "reserved"},
	{netip.MustParsePrefix("4000::/2"), "reserved"},
	{netip.MustParsePrefix("8000::/1"), "reserved"},
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// translated returns the IPv4 address that a NAT64 gateway would turn addr into, or else addr.
func translated(addr netip.Addr) netip.Addr {
	if !nat64.Contains(addr) {
		return addr
	}
	bytes := addr.As16()
	return netip.AddrFrom4([4]byte(bytes[12:]))
}

// reservation returns the range that makes an address not public. The networks of the host's interfaces, in own,
// count as such ranges too.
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
