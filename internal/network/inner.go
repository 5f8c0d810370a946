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

// ServeInner starts to serve one of the sockets that an inner box has made in its own network, until ctx ends. The
// socket's type and port say what it is for, and a Unix socket is handed to serveCalls. A box can lie about both, which
// gains it nothing: whoever reaches the socket gets no more than inner allows.
func (n *Network) ServeInner(ctx context.Context, socket *os.File, inner netrule.Inner, serveCalls func(net.Listener)) {
	defer socket.Close()
	if conn, isUDP := asUDP(socket); isUDP {
		context.AfterFunc(ctx, func() { conn.Close() })
		go n.ServeDNS(conn, inner)
		return
	}

	listener, err := net.FileListener(socket)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if !isTCP {
		go serveCalls(listener)
		return
	}

	port := uint16(address.Port)
	switch {
	case port == redirect.ProxyPort:
		go n.Serve(listener, inner)
	case port == redirect.DirectPort:
		go n.ServeDirect(listener, inner)
	case inner.HasLoopback(port):
		go n.innerServer.Serve(listener, func(client net.Conn) { n.joinLoopback(ctx, client, port) })
	}
}

// asUDP returns a copy of a socket, if that is for UDP.
func asUDP(socket *os.File) (net.PacketConn, bool) {
	conn, err := net.FilePacketConn(socket)
	if err != nil {
		return nil, false
	}
	if _, isUDP := conn.(*net.UDPConn); !isUDP {
		conn.Close()
		return nil, false
	}
	return conn, true
}

// joinLoopback connects a client to the server on a port of the box's own loopback, if there is one.
func (n *Network) joinLoopback(ctx context.Context, client net.Conn, port uint16) {
	for _, addr := range ports.Loopbacks {
		server, err := n.connectInBox(netip.AddrPortFrom(addr, port))
		if err == nil {
			relay.Join(ctx, client, server, &relay.Traffic{})
			return
		}
	}
}
