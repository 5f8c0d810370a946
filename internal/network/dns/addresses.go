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

// Addresses gives each name a made-up address of its own. When a box connects to one, boxenv knows which name it meant.
type Addresses struct {
	mu     sync.Mutex
	names  map[netip.Addr]string
	byName map[string]netip.Addr
	// given is how many addresses have been handed out.
	given int
}

// nth returns the address that is handed out after n others. The first and the last of the range are never used.
func nth(n int) netip.Addr {
	offset := n%(span-2) + 1
	return netip.AddrFrom4([4]byte{198, byte(18 + offset>>16), byte(offset >> 8), byte(offset)})
}

func (a *Addresses) addressOf(name string) netip.Addr {
	a.mu.Lock()
	defer a.mu.Unlock()
	if addr, known := a.byName[name]; known {
		return addr
	}
	if a.names == nil {
		a.names = map[netip.Addr]string{}
		a.byName = map[string]netip.Addr{}
	}
	if a.given >= maxNames {
		oldest := nth(a.given - maxNames)
		delete(a.byName, a.names[oldest])
		delete(a.names, oldest)
	}

	addr := nth(a.given)
	a.given++
	a.names[addr] = name
	a.byName[name] = addr
	return addr
}

// NameAt returns the name that an address stands for, or "".
func (a *Addresses) NameAt(addr netip.Addr) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.names[addr]
}
