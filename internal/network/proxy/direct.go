package proxy

import (
	"bufio"
	"net"
	"net/url"

	"boxenv/internal/network/dns"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/ports"
)

// This file serves the programs that know of no proxy. Their connections become flows like any other.

// ServeDirect takes the connections that the kernel has redirected to a listener, until that is closed.
func (p *Proxy) ServeDirect(listener net.Listener, inner netrule.Inner) {
	p.server.Serve(listener, func(conn net.Conn) { p.handleDirect(conn, inner) })
}

func (p *Proxy) handleDirect(conn net.Conn, inner netrule.Inner) {
	destination, err := ports.Destination(conn)
	if err != nil {
		return
	}
	// An address that the name server has handed out stands for its name.
	target := netrule.Target{Name: p.names.NameAt(destination.Addr()), Port: destination.Port()}
	if target.Name == "" {
		target.Addr = destination.Addr()
	}

	client := &clientConn{
		Conn:   conn,
		reader: bufio.NewReaderSize(conn, 16),
		from:   p.identify(inner, conn.RemoteAddr(), net.TCPAddrFromAddrPort(destination)),
	}
	p.tunnel(client, target, func(failure error) error {
		if failure == nil {
			return nil
		}
		// This makes closing the connection reset it, which is the only refusal that every protocol has.
		return conn.(*net.TCPConn).SetLinger(0)
	})
}

// ServeDNS answers lookups until conn is closed.
func (p *Proxy) ServeDNS(conn net.PacketConn, inner netrule.Inner) {
	p.names.Serve(conn, func(client net.Addr) dns.Decide {
		return func(name string, notable bool) dns.Decision {
			verdict := p.Rules().JudgeName(name, inner)
			decision := p.decideLookup(name, verdict)
			if decision == dns.Refuse && notable {
				from := p.identify(inner, client, conn.LocalAddr())
				p.reportRefusedLookup(client, from, name, verdict)
			}
			return decision
		}
	})
}

// decideLookup lets the host's resolver hear of a name only if the rules allow that name. A lookup could otherwise
// carry data out.
func (p *Proxy) decideLookup(name string, verdict netrule.Verdict) dns.Decision {
	if !verdict.Allowed {
		if verdict.Unknown && p.config.Ask != nil {
			return dns.Defer
		}
		return dns.Refuse
	}
	// If the host's proxy variable is broken, the connection will say so.
	upstream, _ := p.config.Upstream(&url.URL{Scheme: "https", Host: name})
	if upstream != nil {
		// Often only that proxy knows outside names.
		return dns.Defer
	}
	return dns.LookUp
}

func (p *Proxy) reportRefusedLookup(client net.Addr, from caller, name string, verdict netrule.Verdict) {
	p.config.Log(refusedEvent(name, from.program, verdict))
	refusal := &Refusal{Target: netrule.Target{Name: name}, Verdict: verdict}
	p.config.Tell(client, refusal.Error())
}
