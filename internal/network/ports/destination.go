package ports

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

// Destination returns where a connection was going before the kernel redirected it to boxenv.
func Destination(client net.Conn) (netip.AddrPort, error) {
	conn, isTCP := client.(*net.TCPConn)
	if !isTCP {
		return netip.AddrPort{}, errors.New("it is not TCP")
	}
	socket, err := conn.SyscallConn()
	if err != nil {
		return netip.AddrPort{}, err
	}

	ask := originalIPv6
	if conn.LocalAddr().(*net.TCPAddr).IP.To4() != nil {
		ask = originalIPv4
	}
	var destination netip.AddrPort
	var askErr error
	err = socket.Control(func(fd uintptr) { destination, askErr = ask(int(fd)) })
	if err != nil {
		return netip.AddrPort{}, err
	}
	return destination, askErr
}

// The option SO_ORIGINAL_DST returns a sockaddr, for which package unix has no getter. The two functions below borrow
// getters whose results are large enough.

func originalIPv4(fd int) (netip.AddrPort, error) {
	result, err := unix.GetsockoptIPv6Mreq(fd, unix.SOL_IP, unix.SO_ORIGINAL_DST)
	if err != nil {
		return netip.AddrPort{}, err
	}
	// A sockaddr_in has two bytes for its family, two for its port, and then its address.
	sockaddr := result.Multiaddr
	port := binary.BigEndian.Uint16(sockaddr[2:4])
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(sockaddr[4:8])), port), nil
}

func originalIPv6(fd int) (netip.AddrPort, error) {
	result, err := unix.GetsockoptIPv6MTUInfo(fd, unix.SOL_IPV6, unix.SO_ORIGINAL_DST)
	if err != nil {
		return netip.AddrPort{}, err
	}
	// The field has the port's bytes in network order.
	portBytes := binary.NativeEndian.AppendUint16(nil, result.Addr.Port)
	port := binary.BigEndian.Uint16(portBytes)
	return netip.AddrPortFrom(netip.AddrFrom16(result.Addr.Addr).Unmap(), port), nil
}
