package proxy

import (
	"errors"
	"net"
	"net/netip"
	"slices"

	"boxenv/internal/network/netrule"
)

// Loopback leads the names that /etc/hosts has for loopback back into a box with its own network, as localhost is.
// NO_PROXY cannot do that: an entry there takes in all the names below it, so a machine called dev would lose go.dev.
type Loopback struct {
	Names func() netrule.LoopbackNames
	Dial  func(netip.AddrPort) (net.Conn, error)
}

// turnBack reports whether the passage leads to the box's own loopback, and then gives it its addresses.
func (s *passage) turnBack() bool {
	p := s.proxy
	if p.config.Loopback == nil || s.target.Name == "" {
		return false
	}
	addrs := p.config.Loopback.Names()[s.target.Name]
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.inBox = p.rules.StaysInBox(s.target, addrs); s.inBox {
		s.addrs = slices.Clone(addrs)
	}
	return s.inBox
}

func (s *passage) dialBox() (net.Conn, error) {
	var failures error
	for _, addr := range s.addrs {
		conn, err := s.proxy.config.Loopback.Dial(netip.AddrPortFrom(addr, s.target.Port))
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, &net.OpError{Op: "dial", Net: "the box's own " + s.target.String(), Err: failures}
}
