// Package ports joins the loopback of a box that has its own network to the host's, port by port.
package ports

import (
	"errors"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// Namespace makes sockets in a box's network namespace, where they stay whoever uses them.
type Namespace func(domain, kind, protocol int) (*os.File, error)

// socket makes a socket of the right family for an address, and returns that address in the kernel's form.
func (n Namespace) socket(kind int, address netip.AddrPort) (*os.File, unix.Sockaddr, error) {
	port := int(address.Port())
	if address.Addr().Is4() {
		file, err := n(unix.AF_INET, kind, 0)
		return file, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: port}, err
	}
	file, err := n(unix.AF_INET6, kind, 0)
	return file, &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: port}, err
}

// Listen listens in the box.
func (n Namespace) Listen(address netip.AddrPort) (net.Listener, error) {
	file, sockaddr, err := n.socket(unix.SOCK_STREAM, address)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := unix.Bind(int(file.Fd()), sockaddr); err != nil {
		return nil, err
	}
	if err := unix.Listen(int(file.Fd()), unix.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(file)
}

// ListenUDP takes packets in the box.
func (n Namespace) ListenUDP(address netip.AddrPort) (net.PacketConn, error) {
	file, sockaddr, err := n.socket(unix.SOCK_DGRAM, address)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := unix.Bind(int(file.Fd()), sockaddr); err != nil {
		return nil, err
	}
	return net.FilePacketConn(file)
}

// synRetries bounds the wait for a server that does not accept, to about seven seconds.
const synRetries = 2

// Connect returns once a server in the box has taken the connection, or a few seconds have passed.
func (n Namespace) Connect(address netip.AddrPort) (net.Conn, error) {
	file, sockaddr, err := n.socket(unix.SOCK_STREAM, address)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fd := int(file.Fd())
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_SYNCNT, synRetries); err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, sockaddr); err != nil {
		return nil, err
	}
	return net.FileConn(file)
}

// startConnecting is like Connect, but does not wait for a server that is slow to accept. The first read or write does.
func (n Namespace) startConnecting(address netip.AddrPort) (net.Conn, error) {
	file, sockaddr, err := n.socket(unix.SOCK_STREAM, address)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fd := int(file.Fd())
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, sockaddr); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return nil, err
	}
	return net.FileConn(file)
}
