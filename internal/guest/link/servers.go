package link

import (
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/redirect"
)

// This file is what each end listens on, in the place of something that the other end has.

const (
	// maxServers is how many of the other end's servers are forwarded.
	maxServers = 64
	// serversInterval is how often an end checks which servers it has.
	serversInterval = 750 * time.Millisecond
	// maxLookups is how many DNS lookups may be under way at once. Further ones wait.
	maxLookups = 64
	// maxDNSPacket is the greatest size of a query or an answer, in bytes.
	maxDNSPacket = 2048
)

// portList is a list of servers. It is a struct so that an event can tell an empty list from none.
type portList struct {
	All []uint16
}

// announceServers returns this end's servers, and from then on tells the other end whenever they change.
// It returns nil if the ends share a network.
func (t *tunnels) announceServers(events *events) *portList {
	if !t.separateNetworks {
		return nil
	}

	first := t.ownServers()
	go func() {
		last := first
		for range time.Tick(serversInterval) {
			if now := t.ownServers(); !slices.Equal(now, last) {
				last = now
				events.send(event{Ports: &portList{All: now}})
			}
		}
	}()
	return &portList{All: first}
}

// ownServers returns the ports that listen here, apart from those of the tunnels themselves.
func (t *tunnels) ownServers() []uint16 {
	t.mu.Lock()
	defer t.mu.Unlock()

	return slices.DeleteFunc(listeningPorts(), func(port uint16) bool {
		return t.forwarded[port] != nil || port == redirect.DirectPort || slices.Contains(t.unannounced, port)
	})
}

// forwardServers makes this loopback have the other end's servers, and none that the other end no longer has.
func (t *tunnels) forwardServers(theirs *portList) {
	if !t.separateNetworks || theirs == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()

	now := map[uint16][]net.Listener{}
	for _, port := range theirs.All[:min(len(theirs.All), maxServers)] {
		switch {
		case t.forwarded[port] != nil:
			now[port] = t.forwarded[port]
		case now[port] == nil && t.mayForward(port):
			now[port] = t.forwardPort(port, samePort(port))
		}
	}

	for port, listeners := range t.forwarded {
		if now[port] != nil {
			continue
		}
		for _, listener := range listeners {
			listener.Close()
		}
	}
	t.forwarded = now
}

// mayForward refuses port 0, which would take any free port, and the proxy's where forwardProxy has given it another.
func (t *tunnels) mayForward(port uint16) bool {
	if t.sharedLoopback && port == redirect.ProxyPort {
		return false
	}
	return port != 0
}

// setUpRemoteSide gives the remote side what a box has: the socket for its calls, the local end's servers, and a way
// to the network. dns is RemoteEnd.DNS. If the proxy gets another port here, it returns the usual ":port" and the new.
func (t *tunnels) setUpRemoteSide(servers *portList, dns int) (proxyRename []string, _ error) {
	if err := t.forwardCalls(); err != nil {
		return nil, err
	}
	t.forwardServers(servers)

	if t.sharedLoopback {
		port, err := t.forwardProxy()
		if err != nil {
			return nil, err
		}
		proxyRename = []string{fmt.Sprint(":", redirect.ProxyPort), fmt.Sprint(":", port)}
		t.unannounced = listeningPorts()
	}

	if dns != 0 {
		if err := t.forwardDirect(dns); err != nil {
			return nil, err
		}
	}
	return proxyRename, nil
}

func (t *tunnels) forwardCalls() error {
	// An earlier run may have left its socket. If that cannot be removed, listening says what is in the way.
	_ = store.Remove(guest.Socket())

	listener, err := net.Listen("unix", guest.Socket())
	if err != nil {
		return err
	}
	t.forward(listener, always(toCalls))
	return nil
}

// forwardProxy offers the box's proxy on a free port, and returns that. On a shared loopback, another run or another
// user may have the usual one.
func (t *tunnels) forwardProxy() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	t.forward(listener, samePort(redirect.ProxyPort))
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// forwardDirect forwards the connections and lookups of programs that do not use the proxy. The kernel redirects
// those connections to one port, and the lookups to the socket dns.
func (t *tunnels) forwardDirect(dns int) error {
	t.forwardPort(redirect.DirectPort, func(client net.Conn) string {
		// A destination that is unknown leads nowhere.
		destination, _ := ports.Destination(client)
		return toAddress + " " + destination.String()
	})

	lookups, err := net.FilePacketConn(os.NewFile(uintptr(dns), "dns"))
	if err != nil {
		return err
	}
	go t.forwardLookups(lookups)
	return nil
}

func (t *tunnels) forwardLookups(conn net.PacketConn) {
	slots := make(chan struct{}, maxLookups)
	for {
		query := make([]byte, maxDNSPacket)
		size, client, err := conn.ReadFrom(query)
		if err != nil {
			return
		}

		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			// A lookup that fails is a lost packet to the client, which asks again.
			if answer, err := t.lookUp(query[:size]); err == nil {
				_, _ = conn.WriteTo(answer, client)
			}
		}()
	}
}

// lookUp has the local end answer a DNS query. The query and the answer are each small enough to arrive in one read.
func (t *tunnels) lookUp(query []byte) ([]byte, error) {
	stream, err := openStream(t.session, toDNS)
	if err != nil {
		return nil, err
	}
	defer stream.Close()

	if _, err := stream.Write(query); err != nil {
		return nil, err
	}
	answer := make([]byte, maxDNSPacket)
	size, err := stream.Read(answer)
	if err != nil {
		return nil, err
	}
	return answer[:size], nil
}
