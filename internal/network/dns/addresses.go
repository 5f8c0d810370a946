package dns

import (
	"net/netip"
	"sync"
)

const (
	// maxNames is how many a run remembers. A connection to the address of an older one is refused.
	maxNames = 8192
	// span is the number of addresses in 198.18.0.0/15, which is set aside for tests of networks.
	span = 1 << 17
)

// Addresses gives each name an address of its own.
type Addresses struct {
	mu     sync.Mutex
	names  map[netip.Addr]string
	byName map[string]netip.Addr
	given  int
}

func nth(n int) netip.Addr {
	n = n%(span-2) + 1
	return netip.AddrFrom4([4]byte{198, byte(18 + n>>16), byte(n >> 8), byte(n)})
}

func (a *Addresses) addressOf(name string) netip.Addr {
	a.mu.Lock()
	defer a.mu.Unlock()
	if addr, known := a.byName[name]; known {
		return addr
	} else if a.names == nil {
		a.names, a.byName = map[netip.Addr]string{}, map[string]netip.Addr{}
	} else if a.given >= maxNames {
		oldest := nth(a.given - maxNames)
		delete(a.byName, a.names[oldest])
		delete(a.names, oldest)
	}
	addr := nth(a.given)
	a.names[addr], a.byName[name], a.given = name, addr, a.given+1
	return addr
}

// NameAt returns the name that an address stands for, or "".
func (a *Addresses) NameAt(addr netip.Addr) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.names[addr]
}
