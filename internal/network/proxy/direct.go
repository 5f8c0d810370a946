package proxy

import (
	"bufio"
	"net"
	"net/url"

	"boxenv/internal/network/dns"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/ports"
	"boxenv/internal/runlog"
)

// This file serves the programs that know of no proxy. They meet the same rules, in the same passage.

// ServeDirect takes the connections that the kernel has redirected to a listener, until that is closed.
func (p *Proxy) ServeDirect(listener net.Listener, inner netrule.Inner) {
	p.server.Serve(listener, func(conn net.Conn) {
		to, err := ports.Destination(conn)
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
				return conn.(*net.TCPConn).SetLinger(0) // A reset is the only refusal that every protocol has.
			}
			return nil
		})
	})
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
