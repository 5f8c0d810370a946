package ports

import (
	"encoding/binary"
	"errors"
	"math"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file asks the kernel about a box's sockets, through sock_diag(7). Reading /proc/net/tcp instead would walk every
// connection of the machine.

// diagRequest is the kernel's struct inet_diag_req_v2, after its netlink header.
type diagRequest struct {
	Header   unix.NlMsghdr
	Family   uint8
	Protocol uint8
	_        [2]byte
	States   uint32
	Socket   socketID
}

// socketID is the kernel's struct inet_diag_sockid. Its ports and addresses are in network byte order.
type socketID struct {
	SourcePort      [2]byte
	DestinationPort [2]byte
	Source          [16]byte
	Destination     [16]byte
	_               uint32
	Cookie          uint64
}

// diagMessage is the kernel's struct inet_diag_msg, which describes one socket.
type diagMessage struct {
	Family uint8
	_      [3]byte
	Socket socketID
	_      [4]uint32
	Inode  uint32
}

func (n Namespace) diagSocket() (*os.File, error) {
	return n(unix.AF_NETLINK, unix.SOCK_DGRAM, unix.NETLINK_SOCK_DIAG)
}

func sendRequest(diag *os.File, request diagRequest, flags uint16) error {
	request.Header = unix.NlMsghdr{
		Len:   uint32(binary.Size(request)),
		Type:  unix.SOCK_DIAG_BY_FAMILY,
		Flags: unix.NLM_F_REQUEST | flags,
	}
	return binary.Write(diag, binary.NativeEndian, request)
}

// readSockets reads one packet of an answer. The last packet of a list says that it is done.
func readSockets(diag *os.File, buffer []byte) (sockets []diagMessage, done bool, err error) {
	size, err := diag.Read(buffer)
	if err != nil {
		return nil, false, err
	}
	messages, err := syscall.ParseNetlinkMessage(buffer[:size])
	if err != nil {
		return nil, false, err
	}
	for _, message := range messages {
		switch message.Header.Type {
		case unix.NLMSG_ERROR:
			return nil, false, errors.New("the kernel lacks the module tcp_diag")
		case unix.NLMSG_DONE:
			done = true
		case unix.SOCK_DIAG_BY_FAMILY:
			var socket diagMessage
			if _, err := binary.Decode(message.Data, binary.NativeEndian, &socket); err != nil {
				return nil, false, err
			}
			sockets = append(sockets, socket)
		}
	}
	return sockets, done, nil
}

// listServers returns, by port, the address at which to reach each TCP server. That may be the unspecified address,
// a connection to which goes to the loopback.
func listServers(diag *os.File, buffer []byte) (map[uint16]netip.Addr, error) {
	servers := map[uint16]netip.Addr{}
	// IPv4 comes last, so that it wins where a port has both.
	for _, family := range []uint8{unix.AF_INET6, unix.AF_INET} {
		request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
		if err := sendRequest(diag, request, unix.NLM_F_DUMP); err != nil {
			return nil, err
		}
		for {
			sockets, done, err := readSockets(diag, buffer)
			if err != nil {
				return nil, err
			}
			for _, socket := range sockets {
				port := binary.BigEndian.Uint16(socket.Socket.SourcePort[:])
				servers[port] = socket.sourceAddr()
			}
			if done {
				break
			}
		}
	}
	return servers, nil
}

func (m diagMessage) sourceAddr() netip.Addr {
	if m.Family == unix.AF_INET {
		return netip.AddrFrom4([4]byte(m.Socket.Source[:4]))
	}
	return netip.AddrFrom16(m.Socket.Source).Unmap()
}

// findInode returns the inode of the client's socket in a connection to a server, or 0 if there is none.
func findInode(diag *os.File, client, server net.Addr) uint32 {
	source, err := netip.ParseAddrPort(client.String())
	if err != nil {
		return 0
	}
	destination, err := netip.ParseAddrPort(server.String())
	if err != nil {
		return 0
	}

	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP}
	if source.Addr().Is4() || destination.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	if client.Network() == "udp" {
		// For UDP, the kernel takes the two ends the other way round.
		request.Protocol = unix.IPPROTO_UDP
		source, destination = destination, source
	}
	const anyCookie = math.MaxUint64
	request.Socket.Cookie = anyCookie
	binary.BigEndian.PutUint16(request.Socket.SourcePort[:], source.Port())
	binary.BigEndian.PutUint16(request.Socket.DestinationPort[:], destination.Port())
	copy(request.Socket.Source[:], source.Addr().AsSlice())
	copy(request.Socket.Destination[:], destination.Addr().AsSlice())

	if err := sendRequest(diag, request, 0); err != nil {
		return 0
	}
	sockets, _, err := readSockets(diag, make([]byte, 512))
	if err != nil || len(sockets) == 0 {
		return 0
	}
	return sockets[0].Inode
}
