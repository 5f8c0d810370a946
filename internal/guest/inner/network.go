package inner

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/redirect"
)

// An inner box has a network namespace of its own, with only a loopback. This process listens there on each port that
// the program may use, and gives the sockets to the host, which answers on them under the program's rules.

var (
	loopback4 = [4]byte{127, 0, 0, 1}
	loopback6 = [16]byte{15: 1}
)

// network is an inner box's network while it is being set up.
type network struct {
	// done yields the result of setUp.
	done chan error
	// listeners lists the sockets on which the host is to answer.
	listeners []int
}

// setUpNetworkMeanwhile starts the part of the work that needs no mount, beside the caller's mounting.
func setUpNetworkMeanwhile(ports []uint16) *network {
	n := &network{done: make(chan error, 1)}
	go func() {
		n.done <- n.setUp(ports)
	}()
	return n
}

// setUp brings the loopback up, and listens on the proxy's ports and on ports, which lead to the outer box's.
func (n *network) setUp(ports []uint16) error {
	namespace := redirect.Namespace(newSocket)
	if err := namespace.Raise(); err != nil {
		return err
	}
	ports = append(slices.Clone(ports), redirect.ProxyPort)

	// Where the kernel cannot redirect connections, the inner box has only the proxy, as the outer one then has.
	if err := namespace.Install(); err == nil {
		ports = append(ports, redirect.DirectPort)
		dns := &unix.SockaddrInet4{Addr: loopback4, Port: redirect.DNSPort}
		if err := n.listen(unix.AF_INET, unix.SOCK_DGRAM, dns); err != nil {
			return err
		}
	}

	for _, port := range ports {
		err := n.listen(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: loopback4, Port: int(port)})
		if err != nil {
			return err
		}
		// IPv6 may be turned off.
		_ = n.listen(unix.AF_INET6, unix.SOCK_STREAM, &unix.SockaddrInet6{Addr: loopback6, Port: int(port)})
	}
	return nil
}

func newSocket(domain, kind, protocol int) (*os.File, error) {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// listen adds a socket at an address to the listeners.
func (n *network) listen(domain, kind int, address unix.Sockaddr) error {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Bind(fd, address); err != nil {
		unix.Close(fd)
		return err
	}
	if kind == unix.SOCK_STREAM {
		if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
			unix.Close(fd)
			return err
		}
	}

	n.listeners = append(n.listeners, fd)
	return nil
}

// handOver comes after the mounts. It adds the inner box's own socket for calls, and gives all the listeners to the
// host, which answers on them for as long as the call stays open.
func (n *network) handOver(host *hostcall.Conn) error {
	if err := <-n.done; err != nil {
		return err
	}
	if err := n.listen(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: guest.HostSocket}); err != nil {
		return err
	}
	if err := host.Await(nil); err != nil {
		return err
	}

	err := host.SendSockets(n.listeners)
	for _, fd := range n.listeners {
		unix.Close(fd)
	}
	return err
}
