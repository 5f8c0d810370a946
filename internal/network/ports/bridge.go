package ports

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/network/relay"
	"boxenv/internal/runlog"
)

const (
	// pollEvery is how often the box's servers are listed. The kernel does not announce a new one.
	pollEvery = 750 * time.Millisecond
	// maxForwarded is how many of a box's ports can be on the host's loopback.
	maxForwarded = 64
)

// Loopbacks are the two addresses of localhost, the one for IPv4 first.
var Loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// Bridge carries one box's ports in both directions. A server of the box's is forwarded to the host's loopback, and
// a port of the host's that the user has granted is brought in.
type Bridge struct {
	box    Namespace
	log    func(runlog.Event)
	server relay.Server
	// own lists the box's other ports on which boxenv listens, and which are not to be forwarded.
	own    []uint16
	ctx    context.Context
	cancel context.CancelFunc

	mu sync.Mutex
	// diag lists the box's sockets. It is nil until it is first needed.
	diag *os.File
	// diagBuffer is kept between polls, since fresh memory for each would cost page faults.
	diagBuffer [32 << 10]byte
	// broughtIn and forwarded have, for each such port, the function that ends it.
	broughtIn map[uint16]func()
	forwarded map[uint16]func()
	// reported has the ports of which the log has been told that they cannot be forwarded.
	reported map[uint16]bool
}

// Open starts to put each server of the box on the host's loopback, apart from those on the ports in own.
func Open(box Namespace, log func(runlog.Event), own ...uint16) *Bridge {
	b := &Bridge{
		box:       box,
		log:       log,
		server:    relay.NewServer(),
		own:       own,
		broughtIn: map[uint16]func(){},
		forwarded: map[uint16]func(){},
		reported:  map[uint16]bool{},
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	go b.poll()
	return b
}

func (b *Bridge) poll() {
	ticks := time.Tick(pollEvery)
	for {
		select {
		case <-b.ctx.Done():
			return
		case <-ticks:
			b.Sync()
		}
	}
}

// Close ends every listener and connection.
func (b *Bridge) Close() {
	b.cancel()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.diag.Close()
	for _, stop := range b.forwarded {
		stop()
	}
}

// listenFunc listens on the host or in the box.
type listenFunc func(netip.AddrPort) (net.Listener, error)

func listenOnHost(address netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", address.String())
}

// serve listens on a port of both loopback addresses, and has handle take each connection, until stop is called.
func (b *Bridge) serve(port uint16, listen listenFunc, handle func(net.Conn)) (stop func(), err error) {
	var listeners []net.Listener
	stop = func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}
	for _, addr := range Loopbacks {
		listener, err := listen(netip.AddrPortFrom(addr, port))
		if err != nil && addr.Is6() && !errors.Is(err, unix.EADDRINUSE) {
			// The machine may have IPv6 turned off.
			continue
		}
		if err != nil {
			stop()
			return nil, err
		}
		listeners = append(listeners, listener)
		go b.server.Serve(listener, handle)
	}
	return stop, nil
}

// BringIn makes a port of the host's loopback answer on the box's.
func (b *Bridge) BringIn(port uint16) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.broughtIn[port] != nil {
		return nil
	}

	ctx, endConnections := context.WithCancel(b.ctx)
	stopListening, err := b.serve(port, b.box.Listen, func(client net.Conn) { b.joinHost(ctx, client, port) })
	if err != nil {
		endConnections()
		return fmt.Errorf("cannot bring the host's port %d into the box: %w", port, err)
	}
	context.AfterFunc(ctx, stopListening)
	b.broughtIn[port] = func() {
		stopListening()
		endConnections()
	}
	return nil
}

// joinHost connects a client in the box to a port of the host's loopback, and logs that.
func (b *Bridge) joinHost(ctx context.Context, client net.Conn, port uint16) {
	host := fmt.Sprint("localhost:", port)
	b.log(runlog.Event{Kind: runlog.Allowed, Host: host, Reason: "allowed by net.host_ports"})
	for _, addr := range Loopbacks {
		server, err := net.Dial("tcp", netip.AddrPortFrom(addr, port).String())
		if err != nil {
			continue
		}
		var traffic relay.Traffic
		relay.Join(ctx, client, server, &traffic)
		b.log(runlog.Event{Kind: runlog.Closed, Host: host, Sent: traffic.Sent.Load(),
			Received: traffic.Received.Load()})
		return
	}
	b.log(runlog.Event{Kind: runlog.Closed, Host: host, Reason: "nothing listens there on the host"})
}

// BroughtIn returns the ports that BringIn has been called for, and Withdraw has not.
func (b *Bridge) BroughtIn() []uint16 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.broughtIn))
}

// Withdraw undoes BringIn, and ends that port's connections.
func (b *Bridge) Withdraw(port uint16) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if end := b.broughtIn[port]; end != nil {
		end()
		delete(b.broughtIn, port)
	}
}

// Sync brings the host's ports in step with the box's servers now.
func (b *Bridge) Sync() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return
	}
	if b.diag == nil {
		diag, err := b.box.diagSocket()
		if err != nil {
			// The box is ending.
			return
		}
		b.diag = diag
	}
	servers, err := listServers(b.diag, b.diagBuffer[:])
	if err != nil {
		b.reportOnce(0, "cannot list the box's servers: "+err.Error())
		return
	}

	b.dropEnded(servers)
	for _, port := range slices.Sorted(maps.Keys(servers)) {
		isBoxenvs := b.broughtIn[port] != nil || slices.Contains(b.own, port)
		if !isBoxenvs && b.forwarded[port] == nil {
			b.forward(netip.AddrPortFrom(servers[port], port))
		}
	}
}

// dropEnded forgets the ports whose servers are gone.
func (b *Bridge) dropEnded(servers map[uint16]netip.Addr) {
	for port, stop := range b.forwarded {
		if _, lives := servers[port]; !lives {
			stop()
			delete(b.forwarded, port)
			b.log(runlog.Event{Kind: runlog.Released, Port: port})
		}
	}
	for port := range b.reported {
		if _, lives := servers[port]; !lives {
			delete(b.reported, port)
		}
	}
}

// forward puts the box's server at an address on the same port of the host's loopback. After a failure, it is tried
// again at each poll for as long as the server lives.
func (b *Bridge) forward(address netip.AddrPort) {
	port := address.Port()
	if len(b.forwarded) == maxForwarded {
		b.reportOnce(port, fmt.Sprintf("a box may have only %d ports there", maxForwarded))
		return
	}
	stop, err := b.serve(port, listenOnHost, func(client net.Conn) {
		if server, err := b.box.startConnecting(address); err == nil {
			relay.Join(b.ctx, client, server, &relay.Traffic{})
		}
	})
	if errors.Is(err, unix.EADDRINUSE) {
		b.reportOnce(port, "it is taken on the host")
		return
	}
	if err != nil {
		b.reportOnce(port, err.Error())
		return
	}
	b.forwarded[port] = stop
	b.log(runlog.Event{Kind: runlog.Forwarded, Port: port})
}

// reportOnce logs why a port cannot be forwarded, unless that has been logged already.
func (b *Bridge) reportOnce(port uint16, reason string) {
	if !b.reported[port] {
		b.reported[port] = true
		b.log(runlog.Event{Kind: runlog.PortTaken, Port: port, Reason: reason})
	}
}
