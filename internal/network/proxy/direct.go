package proxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"net/url"

	"golang.org/x/sys/unix"

	"boxenv/internal/network/dns"
	"boxenv/internal/network/netrule"
	"boxenv/internal/runlog"
)

// This file serves the programs that know of no proxy. They meet the same rules, in the same passage.

// ServeDirect takes the connections that the kernel has redirected to a listener, until that is closed.
func (p *Proxy) ServeDirect(listener net.Listener, inner netrule.Inner) {
	p.server.Serve(listener, func(conn net.Conn) {
		tcp, _ := conn.(*net.TCPConn)
		to, err := destinationOf(tcp)
		if err != nil {
			return
		}
		target := netrule.Target{Name: p.names.NameAt(to.Addr()), Port: to.Port()}
		if target.Name == "" {
			target.Addr = to.Addr()
		}
		client := &buffered{conn, bufio.NewReaderSize(conn, 16), p.identify(inner, conn.RemoteAddr(), net.TCPAddrFromAddrPort(to))}
		p.tunnel(client, target, func(err error) error {
			if err != nil {
				return tcp.SetLinger(0) // A reset is the only refusal that every protocol has.
			}
			return nil
		})
	})
}

// destinationOf returns where a connection was going before it was redirected.
func destinationOf(conn *net.TCPConn) (to netip.AddrPort, failure error) {
	if conn == nil {
		return to, errors.New("it is not TCP")
	}
	socket, err := conn.SyscallConn()
	if err != nil {
		return to, err
	}
	// These two calls are used for the size of what they return, which is a sockaddr.
	err = socket.Control(func(fd uintptr) {
		if conn.LocalAddr().(*net.TCPAddr).IP.To4() != nil {
			var found *unix.IPv6Mreq
			found, failure = unix.GetsockoptIPv6Mreq(int(fd), unix.SOL_IP, unix.SO_ORIGINAL_DST)
			to = netip.AddrPortFrom(netip.AddrFrom4([4]byte(found.Multiaddr[4:])), binary.BigEndian.Uint16(found.Multiaddr[2:]))
			return
		}
		var found *unix.IPv6MTUInfo
		found, failure = unix.GetsockoptIPv6MTUInfo(int(fd), unix.SOL_IPV6, unix.SO_ORIGINAL_DST)
		port := binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, found.Addr.Port))
		to = netip.AddrPortFrom(netip.AddrFrom16(found.Addr.Addr).Unmap(), port)
	})
	return to, errors.Join(err, failure)
}

// ServeDNS answers lookups until conn is closed.
func (p *Proxy) ServeDNS(conn net.PacketConn, inner netrule.Inner) {
	p.names.Serve(conn, func(client net.Addr) dns.Decide {
		return func(name string, notable bool) dns.Decision {
			verdict := p.Rules().JudgeName(name, inner)
			upstream, _ := p.config.Upstream(&url.URL{Scheme: "https", Host: name}) // A connection says what is wrong with it.
			switch {
			case verdict.Allowed && upstream == nil:
				return dns.LookUp
			case verdict.Allowed, verdict.Unknown && p.config.Ask != nil:
				return dns.Defer
			case notable:
				from := p.identify(inner, client, conn.LocalAddr())
				p.config.Log(runlog.Event{Kind: runlog.Refused, Host: name, Reason: verdict.Reason, Fix: verdict.Fix, Program: from.program})
				p.config.Tell(client, (&Refusal{netrule.Target{Name: name}, verdict}).Error())
			}
			return dns.Refuse
		}
	})
}
