package redirect

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// name is the name of boxenv's table, and of its one chain.
	name = "boxenv"
	// natPriority is the usual priority of a chain that changes destinations.
	natPriority int32 = -100
)

// nftables returns a batch of messages that does what these lines would for nft. Only TCP has a route that gets there.
//
//	table inet boxenv {
//		chain boxenv {
//			type nat hook output priority -100
//			ip daddr != 127.0.0.0/8 redirect to :DirectPort
//			ip6 daddr != ::1 redirect to :DirectPort
//		}
//	}
func nftables() []byte {
	table := create(unix.NFT_MSG_NEWTABLE, 0, textAttribute(unix.NFTA_TABLE_NAME, name))

	priority := natPriority
	chain := create(unix.NFT_MSG_NEWCHAIN, 0,
		textAttribute(unix.NFTA_CHAIN_TABLE, name),
		textAttribute(unix.NFTA_CHAIN_NAME, name),
		textAttribute(unix.NFTA_CHAIN_TYPE, "nat"),
		nest(unix.NFTA_CHAIN_HOOK,
			numberAttribute(unix.NFTA_HOOK_HOOKNUM, unix.NF_INET_LOCAL_OUT),
			numberAttribute(unix.NFTA_HOOK_PRIORITY, uint32(priority)),
		),
	)

	// The header of a batch names the subsystem in its last two bytes.
	subsystem := binary.BigEndian.AppendUint32(nil, unix.NFNL_SUBSYS_NFTABLES)
	return slices.Concat(
		message(unix.NFNL_MSG_BATCH_BEGIN, 0, subsystem),
		table,
		chain,
		redirectRule(ipv4, 0),
		redirectRule(ipv6, unix.NLM_F_ACK),
		message(unix.NFNL_MSG_BATCH_END, 0, subsystem),
	)
}

// redirectRule returns the rule for one family. A rule is a small program, whose steps pass a value in register 1.
func redirectRule(f family, flags uint16) []byte {
	loadFamily := expression("meta",
		numberAttribute(unix.NFTA_META_DREG, unix.NFT_REG_1),
		numberAttribute(unix.NFTA_META_KEY, unix.NFT_META_NFPROTO),
	)
	loadDestination := expression("payload",
		numberAttribute(unix.NFTA_PAYLOAD_DREG, unix.NFT_REG_1),
		numberAttribute(unix.NFTA_PAYLOAD_BASE, unix.NFT_PAYLOAD_NETWORK_HEADER),
		numberAttribute(unix.NFTA_PAYLOAD_OFFSET, f.destinationOffset),
		numberAttribute(unix.NFTA_PAYLOAD_LEN, uint32(len(f.loopbackPrefix))),
	)
	loadPort := expression("immediate",
		numberAttribute(unix.NFTA_IMMEDIATE_DREG, unix.NFT_REG_1),
		nest(unix.NFTA_IMMEDIATE_DATA, attribute(unix.NFTA_DATA_VALUE, binary.BigEndian.AppendUint16(nil, DirectPort))),
	)
	redirect := expression("redir", numberAttribute(unix.NFTA_REDIR_REG_PROTO_MIN, unix.NFT_REG_1))

	return create(unix.NFT_MSG_NEWRULE, flags,
		textAttribute(unix.NFTA_RULE_TABLE, name),
		textAttribute(unix.NFTA_RULE_CHAIN, name),
		nest(unix.NFTA_RULE_EXPRESSIONS,
			loadFamily, compare(unix.NFT_CMP_EQ, []byte{f.number}),
			loadDestination, compare(unix.NFT_CMP_NEQ, f.loopbackPrefix),
			loadPort, redirect,
		),
	)
}

// create returns a message that makes a table, a chain or a rule.
func create(kind, flags uint16, attributes ...[]byte) []byte {
	header := encode(unix.Nfgenmsg{Nfgen_family: unix.NFPROTO_INET})
	return message(unix.NFNL_SUBSYS_NFTABLES<<8|kind, unix.NLM_F_CREATE|flags, header, slices.Concat(attributes...))
}

func expression(kind string, attributes ...[]byte) []byte {
	return nest(unix.NFTA_LIST_ELEM, textAttribute(unix.NFTA_EXPR_NAME, kind), nest(unix.NFTA_EXPR_DATA, attributes...))
}

// compare returns the step that ends a rule unless register 1 stands to a value as the operator says.
func compare(operator uint32, value []byte) []byte {
	return expression("cmp",
		numberAttribute(unix.NFTA_CMP_SREG, unix.NFT_REG_1),
		numberAttribute(unix.NFTA_CMP_OP, operator),
		nest(unix.NFTA_CMP_DATA, attribute(unix.NFTA_DATA_VALUE, value)),
	)
}

// numberAttribute encodes a number as nftables wants it, in network byte order.
func numberAttribute(kind uint16, value uint32) []byte {
	return attribute(kind, binary.BigEndian.AppendUint32(nil, value))
}

func textAttribute(kind uint16, text string) []byte { return attribute(kind, []byte(text+"\x00")) }
