package network

import (
	"context"
	"net"
	"net/netip"
	"os"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/redirect"
	"boxenv/internal/network/relay"
)

// ServeInner serves one of the sockets that an inner box has made in its own network, until ctx ends.
// It trusts nothing about the socket: whoever reaches it gets no more than inner allows.
func (n *Network) ServeInner(ctx context.Context, socket *os.File, inner netrule.Inner, calls func(net.Listener)) {
	defer socket.Close()
	if conn, err := net.FilePacketConn(socket); err == nil {
		if _, isUDP := conn.(*net.UDPConn); isUDP {
			context.AfterFunc(ctx, func() { conn.Close() })
			go n.ServeDNS(conn, inner)
			return
		}
		conn.Close()
	}
	listener, err := net.FileListener(socket)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	switch address, isTCP := listener.Addr().(*net.TCPAddr); {
	case !isTCP:
		go calls(listener)
	case address.Port == redirect.ProxyPort:
		go n.Serve(listener, inner)
	case address.Port == redirect.DirectPort:
		go n.ServeDirect(listener, inner)
	case inner.HasLoopback(uint16(address.Port)):
		go n.joins.Serve(listener, func(client net.Conn) {
			for _, addr := range ports.Loopbacks {
				if server, err := ports.Namespace(n.box.Socket).Connect(netip.AddrPortFrom(addr, uint16(address.Port))); err == nil {
					relay.Join(ctx, client, server, &relay.Traffic{})
					return
				}
			}
		})
	}
}
