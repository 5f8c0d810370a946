package proxy

import (
	"errors"
	"net"
	"net/netip"
	"slices"

	"boxenv/internal/network/netrule"
)

// Loopback leads the names that /etc/hosts has for the loopback back into a box with its own network, where localhost
// leads too. NO_PROXY cannot do that: an entry there takes in all the names below it, so on a machine called dev it
// would cut off go.dev.
type Loopback struct {
	Names func() netrule.LoopbackNames
	// Dial connects within the box.
	Dial func(netip.AddrPort) (net.Conn, error)
}

// leadIntoBox points the flow at the box's own loopback, if that is what its name means, and reports whether it has.
func (f *flow) leadIntoBox() bool {
	p := f.proxy
	if p.config.Loopback == nil || f.target.Name == "" {
		return false
	}
	addrs := p.config.Loopback.Names()[f.target.Name]

	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.rules.StaysInBox(f.target, addrs) {
		return false
	}
	f.inBox = true
	f.addrs = slices.Clone(addrs)
	return true
}

func (f *flow) dialBox() (net.Conn, error) {
	var failures []error
	for _, addr := range f.addrs {
		conn, err := f.proxy.config.Loopback.Dial(netip.AddrPortFrom(addr, f.target.Port))
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, &net.OpError{Op: "dial", Net: "the box's own " + f.target.String(), Err: errors.Join(failures...)}
}
