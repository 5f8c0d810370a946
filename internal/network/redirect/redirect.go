// Package redirect has the kernel bring every TCP connection that would leave a network namespace to one port of
// its loopback. It opens no way out: the namespace still has only its loopback, and all else fails as unreachable.
package redirect

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// The ports on which boxenv listens in a box. The first two are above those that Linux hands out.
const (
	ProxyPort  = 61080
	DirectPort = 61081
	DNSPort    = 53
)

// Namespace makes sockets in the namespace. The caller has to own that.
type Namespace func(domain, kind, protocol int) (*os.File, error)

const (
	loopbackIndex = 1
	routingTable  = 100
	natPriority   = -100
	create        = unix.NLM_F_CREATE
)

// family is IPv4 or IPv6.
type family struct {
	number   byte
	offset   uint32 // of the destination in its header
	prefix   []byte // of its loopback addresses
	loopback []byte
}

var families = []family{
	{unix.AF_INET, 16, []byte{127}, []byte{127, 0, 0, 1}},
	{unix.AF_INET6, 24, []byte{15: 1}, []byte{15: 1}},
}

// Raise brings the loopback up.
func (n Namespace) Raise() error {
	return n.ask(unix.NETLINK_ROUTE, message(unix.RTM_SETLINK, unix.NLM_F_ACK, native(0), native(loopbackIndex), native(unix.IFF_UP), native(unix.IFF_UP)))
}

// Install sends TCP to DirectPort. With an error, connections are as unreachable as they were.
func (n Namespace) Install() error {
	if err := n.ask(unix.NETLINK_NETFILTER, nftables()); err != nil {
		return fmt.Errorf("nftables: %w", err)
	}
	for _, f := range families {
		if err := n.ask(unix.NETLINK_ROUTE, f.routes()); err != nil && f.number == unix.AF_INET { // IPv6 may be off.
			return fmt.Errorf("routing rules: %w", err)
		}
	}
	return nil
}

// routes are `ip route add local default dev lo table 100` and `ip rule add ipproto tcp lookup 100`.
func (f family) routes() []byte {
	return slices.Concat(
		message(unix.RTM_NEWROUTE, create, []byte{f.number, 0, 0, 0, routingTable, unix.RTPROT_BOOT, unix.RT_SCOPE_HOST, unix.RTN_LOCAL}, native(0),
			attribute(unix.RTA_OIF, native(loopbackIndex)), attribute(unix.RTA_PREFSRC, f.loopback)),
		message(unix.RTM_NEWRULE, create|unix.NLM_F_ACK, []byte{f.number, 0, 0, 0, routingTable, 0, 0, unix.FR_ACT_TO_TBL}, native(0),
			attribute(unix.FRA_IP_PROTO, []byte{unix.IPPROTO_TCP})),
	)
}

// nftables is a nat chain on output, with `daddr != LOOPBACK redirect to :DirectPort` for each family. Only TCP has a route there.
func nftables() []byte {
	name := []byte("boxenv\x00")
	batch := func(kind uint16) []byte { return message(kind, 0, big(unix.NFNL_SUBSYS_NFTABLES)) }
	add := func(kind, flags uint16, attributes ...[]byte) []byte {
		return message(unix.NFNL_SUBSYS_NFTABLES<<8|kind, create|flags, []byte{unix.NFPROTO_INET, 0, 0, 0}, slices.Concat(attributes...))
	}
	rule := func(f family, flags uint16) []byte {
		return add(unix.NFT_MSG_NEWRULE, flags, attribute(unix.NFTA_RULE_TABLE, name), attribute(unix.NFTA_RULE_CHAIN, name), nest(unix.NFTA_RULE_EXPRESSIONS,
			expression("meta", register(unix.NFTA_META_DREG), attribute(unix.NFTA_META_KEY, big(unix.NFT_META_NFPROTO))),
			compare(unix.NFT_CMP_EQ, []byte{f.number}),
			expression("payload", register(unix.NFTA_PAYLOAD_DREG), attribute(unix.NFTA_PAYLOAD_BASE, big(unix.NFT_PAYLOAD_NETWORK_HEADER)),
				attribute(unix.NFTA_PAYLOAD_OFFSET, big(f.offset)), attribute(unix.NFTA_PAYLOAD_LEN, big(uint32(len(f.prefix))))),
			compare(unix.NFT_CMP_NEQ, f.prefix),
			expression("immediate", register(unix.NFTA_IMMEDIATE_DREG), nest(unix.NFTA_IMMEDIATE_DATA, attribute(unix.NFTA_DATA_VALUE, big(DirectPort)[2:]))),
			expression("redir", register(unix.NFTA_REDIR_REG_PROTO_MIN)),
		))
	}
	priority := int32(natPriority)
	return slices.Concat(
		batch(unix.NFNL_MSG_BATCH_BEGIN),
		add(unix.NFT_MSG_NEWTABLE, 0, attribute(unix.NFTA_TABLE_NAME, name)),
		add(unix.NFT_MSG_NEWCHAIN, 0, attribute(unix.NFTA_CHAIN_TABLE, name), attribute(unix.NFTA_CHAIN_NAME, name), attribute(unix.NFTA_CHAIN_TYPE, []byte("nat\x00")),
			nest(unix.NFTA_CHAIN_HOOK, attribute(unix.NFTA_HOOK_HOOKNUM, big(unix.NF_INET_LOCAL_OUT)), attribute(unix.NFTA_HOOK_PRIORITY, big(uint32(priority))))),
		rule(families[0], 0), rule(families[1], unix.NLM_F_ACK),
		batch(unix.NFNL_MSG_BATCH_END),
	)
}

func expression(name string, attributes ...[]byte) []byte {
	return nest(unix.NFTA_LIST_ELEM, attribute(unix.NFTA_EXPR_NAME, []byte(name+"\x00")), nest(unix.NFTA_EXPR_DATA, attributes...))
}

func register(kind uint16) []byte { return attribute(kind, big(unix.NFT_REG_1)) } //nolint:unparam // The names happen to share a number.

func compare(how uint32, with []byte) []byte {
	return expression("cmp", register(unix.NFTA_CMP_SREG), attribute(unix.NFTA_CMP_OP, big(how)), nest(unix.NFTA_CMP_DATA, attribute(unix.NFTA_DATA_VALUE, with)))
}

// The libraries for netlink open their own socket, by entering the namespace, which takes privileges. So its encoding is here.

func big(value uint32) []byte    { return binary.BigEndian.AppendUint32(nil, value) }
func native(value uint32) []byte { return binary.NativeEndian.AppendUint32(nil, value) }

func attribute(kind uint16, data []byte) []byte {
	head := binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, uint16(4+len(data))), kind)
	return slices.Concat(head, data, make([]byte, -len(data)&3))
}

func nest(kind uint16, attributes ...[]byte) []byte {
	return attribute(kind|unix.NLA_F_NESTED, slices.Concat(attributes...))
}

func message(kind, flags uint16, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	head := binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(native(uint32(unix.NLMSG_HDRLEN+len(body))), kind), flags|unix.NLM_F_REQUEST)
	return slices.Concat(head, make([]byte, 8), body)
}

// ask sends messages of which the last wants an answer, so that the first answer is the first error, or says that there was none.
func (n Namespace) ask(protocol int, messages []byte) error {
	socket, err := n(unix.AF_NETLINK, unix.SOCK_RAW, protocol)
	if err != nil {
		return err
	}
	defer socket.Close()
	// With an address, the kernel judges whoever sends, and not whoever made the socket.
	if err := unix.Sendto(int(socket.Fd()), messages, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	answer := make([]byte, 4096)
	if n, _, err := unix.Recvfrom(int(socket.Fd()), answer, unix.MSG_DONTWAIT); err != nil || n < unix.NLMSG_HDRLEN+4 {
		return errors.Join(errors.New("the kernel gave no answer"), err)
	}
	if errno := -int32(binary.NativeEndian.Uint32(answer[unix.NLMSG_HDRLEN:])); errno != 0 {
		return unix.Errno(errno)
	}
	return nil
}
